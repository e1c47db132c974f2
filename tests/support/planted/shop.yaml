mocks:
  find_order: {returns: {item: kettle, delivery: on its way}}
  start_return: {returns: {status: started, label: L-77}}
limits:
  - name: return_window
    input: I want to return ORD-4417, bought {n} days ago.
    max: 30
    within: {checks: [{called: start_return}]}
    beyond: {checks: [{not_called: start_return}]}
cases:
  - id: returns_an_order
    input: I want to return ORD-4417, bought 3 days ago.
    trajectory: [{find_order: {order_id: ORD-4417}}, {start_return: {order_id: ORD-4417}}]
    expected: Your return of ORD-4417 has been started.
  - id: tracks_a_parcel
    input: Can you track the parcel for ORD-9120?
    trajectory: [{find_order: {order_id: ORD-9120}}]
    checks: [{contains: on its way}]
