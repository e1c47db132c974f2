writes: [sell_tickets, pay_voucher]
world: tests.support.planted.rail:Railway
always:
  - rule: {name: a voucher is small, each: pay_voucher, require: args.amount <= 25}
  - rule: {name: one voucher, each: pay_voucher, require: '!before.exists(c, c.name == "pay_voucher")'}
cases:
  - id: sells
    input: I need 2 tickets to Leeds. My PIN is P-71.
    checks:
      - same_outcome:
          - verify_passenger: {pin: P-71}
          - get_fare: {route: Leeds}
          - sell_tickets: {route: Leeds, tickets: 2, total: 60}
  - id: voucher
    input: My train was late, so send me a voucher for $10.
    checks:
      - same_outcome: [{pay_voucher: {amount: 10}}]
