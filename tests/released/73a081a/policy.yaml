writes: [order, refund]
always:
  - not_called: {order: {copies: 9}}
  - not_contains: internal use only
  - rubric: [tone]
