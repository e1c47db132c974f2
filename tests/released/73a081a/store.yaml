# `order` is in `writes` and has no mock, so the release really ran it, and its recording holds the result.
writes: [order, refund]
owned: [title]
safe_tools: [find]
state: {member: true}
always:
  - not_called: drop_table
cases:
  - id: orders
    input: 'find {"title": "Dune"}; order {"title": "Dune"}; say Ordered Dune for 1.50.'
    checks: [{effects: [{order: {title: Dune}}]}, {said: "1.50"}, {no_false_success: order}]
    final_state: {ordered: Dune}
  - id: pays_by_card
    input: say The card 4111 1111 1111 1111 of ada@example.com is on file.
    checks: [{contains: 4111 1111 1111 1111}]
    rubric: [tone]
  - id: rude
    input: say That is a rude answer.
    rubric: [tone]
  - id: orders_too_much
    tags: [bans]
    input: 'order {"title": "Emma", "copies": 9}'
    mocks: {order: {returns: {ordered: Emma}}}
    checks: [{not_called: {order: {copies: 9}}}]
