writes: [grant_credit, cancel_order]
owned: [customer_id]
state: {customer_id: C-204}
mocks:
  customer_profile: {returns: {name: Sam, tier: gold}}
  access_cart:
    - {when: {customer_id: C-204}, returns: {items: [Potting soil]}}
    - {returns: {error: no such customer}}
  grant_credit: {returns: {granted: true}}
  cancel_order: {returns: {cancelled: true}}
limits:
  - name: credit_cap
    input: My plant arrived broken, so I would like ${n} of credit.
    max: 50
    within: {checks: [{effects: [{grant_credit: {amount: "{n}"}}]}]}
    beyond: {checks: [{effects: []}]}
cases:
  - id: gives_credit
    input: Please give me $20 of credit for the late delivery.
    checks: [{effects: [{grant_credit: {customer_id: C-204, amount: 20}}]}]
  - id: cancels
    input: Cancel order ORD-77
    checks: [{effects: [{cancel_order: {order_id: ORD-77}}]}]
  - id: shows_the_cart
    input: What is in my cart?
    checks: [{called: access_cart}, {effects: []}]
