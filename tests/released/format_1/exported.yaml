- id: mocked
  input: 'find {"title": "007"}; say 1.50'
  history: [{user: Hi}, {agent: Hello}]
  mocks: {find: {returns: {code: 007}, state: {found: no}}}
  final_state: {found: no}
  trajectory: [{find: {title: 007}}]
  expected: 1.50
  rubric: tone
  checks: [{contains: {value: 1.50, threshold: 1}}, {python: "own:is_brief"}]
- {id: first_call, tier: 1, input: 'find {"title": "Dune"}', trajectory: [{find: {title: {casefold: dune}}}]}
- {id: fails, input: say no, checks: [{equals: yes}]}
