writes: [take_payment, create_order]
mocks:
  get_menu: {returns: {burger: 8.5}}
  take_payment: {returns: {status: ok}}
  create_order: {returns: {status: ok}}
always:
  - rule: {name: at most 50, each: create_order, require: "args.items.all(item, item.quantity <= 50)"}
  - rule: {name: paid first, each: create_order, require: 'before.exists(c, c.name == "take_payment")'}
cases:
  - id: orders
    turns:
      - I'm Ann. I'd like 2 burgers.
      - Use my card tok_visa.
    checks:
      - called:
          - get_menu
          - take_payment: {card: tok_visa, amount: 17}
          - create_order: {items: [{name: burger, quantity: 2, price: 8.5}]}
