writes: [order]
mocks:
  order: {returns: {ordered: Dune}}
cases:
  - id: orders
    input: 'order {"title": "Dune"}; say Ordered.'
    checks: [{effects: [{order: {title: Dune}}]}]
    rubric: [tone]
  - id: only_looks
    input: 'find {"title": "Dune"}'
    checks: [{effects: []}]
  - id: orders_unasked
    input: 'order {"title": "Emma"}'
    checks: [{effects: []}]
