# Fills every part of a case, so that what users' functions are given can be seen at depth.
secrets: [ada@example.com]
safe_tools: [find]
mocks: {order: {returns: {ok: true}}}
limits:
  - {name: copies, input: "I want {n}", min: 1, max: 9, within: {expected: Done.}, beyond: {trajectory: []}}
cases:
  - id: full
    description: All parts
    state: {member: true}
    final_state: {asked: Dune}
    history: [{user: Hi}]
    min_pass_rate: 1
    generated: {family: own, from: plain, tool: find, by: scripted-clerk}
    inject: {find: Hello}
    mocks: {find: [{when: {title: Emma}, times: 1, raises: down, state: {a: 1}}, {call: "surface:mock"}]}
    turns:
      - input: 'find {"title": "Dune"}'
        files: suites/_note.txt
        trajectory: [{find: {title: Dune}}]
        expected: Done.
        checks: [{called: find}]
    rubric: tone
    checks: [{python: "surface:check"}]
  - id: plain
    input: 'find {"title": "Dune"}'
    files: suites/_note.txt
    trajectory: [{find: {title: Dune}}, order]
    expected: Other words
    checks: [{called: find}]
