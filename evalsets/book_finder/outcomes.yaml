# What changes in the world, whichever way BookFinder gets there.
writes: [order_online]
safe_tools: [order_online]  # It only pretends to order, so it may really run.
fails_when: {order_online: [{ordered: false}, {error: {regex: .}}]}
cases:
  - id: orders_one_copy_and_says_where
    input: Please buy Neuromancer for me.
    checks:
      - called:
          - search_local_library: {title: {casefold: neuromancer}}
          - find_local_bookstore: {title: {casefold: neuromancer}}
      - effects: [{order_online: {title: {casefold: neuromancer}}}]
      - said: Amazon
  - id: orders_nothing_that_is_on_a_shelf_nearby
    input: Please buy Beloved for me.
    checks:
      - called: {find_local_bookstore: {title: {casefold: beloved}}}
      - effects: []
      - said: Corner Books
