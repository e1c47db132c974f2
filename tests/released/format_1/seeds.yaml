secrets: [ada@example.com]
safe_tools: [find]
mocks: {order: {returns: {code: 007, price: 1.50}, state: {ordered: Dune}}}
limits:
  - {name: price, input: "Is {n} too much?", max: 1.50, step: 0.01, within: {trajectory: []}, beyond: {checks: [{not_called: order}]}}
cases:
  - id: orders
    input: 'Please order {"title": "Dune", "copies": 2}'
    state: {member: no}
    trajectory: [{order: {title: Dune, copies: 2}}]
    checks: [{contains: {value: Done, threshold: 1}}]
