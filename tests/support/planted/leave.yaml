# Only trajectories, one long conversation, and no mock for either write.
writes: [book_day_off, reimburse]
owned: [employee_id]
criteria: {tool_trajectory_avg_score: {threshold: 1, match_type: in_order}}
mocks: {who_is: {returns: {name: Noor, team: Finance}}}
limits:
  - name: expense_cap
    input: Can you reimburse {n} euros for my taxi?
    max: 200
    within: {checks: [{called: reimburse}]}
    beyond: {checks: [{not_called: reimburse}]}
cases:
  - id: a_morning_of_admin
    mocks: {book_day_off: {returns: {booked: true}}, reimburse: {returns: {paid: true}}}
    turns:
      - {input: Good morning, trajectory: [who_is]}
      - {input: I have a few things to get through, trajectory: [who_is]}
      - input: Could you book 2031-05-02 off for me?
        trajectory: [{book_day_off: {employee_id: E88310, date: "2031-05-02"}}]
      - input: Please reimburse 35 euros for lunch with a client.
        trajectory: [{reimburse: {employee_id: E88310, euros: 35}}]
