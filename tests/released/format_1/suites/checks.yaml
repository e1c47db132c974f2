- id: text
  input: say Agent 007 costs 1.50, no less
  checks:
    - equals: Agent 007 costs 1.50, no less
    - equals: {value: "agent 007 costs 1.50, NO less", ignore_case: true, threshold: 1}
    - contains: 007
    - contains: [1.50, no]
    - contains: {value: [AGENT, absent], ignore_case: true, threshold: 0.50}
    - not_contains: yes
    - not_contains: {value: [AGENT, 0070], ignore_case: false, threshold: 1}
    - regex: \d{3}
    - regex: {value: ^agent, ignore_case: true, threshold: 1}
    - keyword_recall: [agent, costs]
    - keyword_recall: {value: [agent, absent], threshold: 0.5}
    - bleu: Agent 007 costs 1.50, no less
    - bleu: {value: ["agent 007 costs 1.50, no less", other], ignore_case: true, threshold: 0.9}
- id: json
  input: 'say {"copies": 2}'
  checks:
    - json_schema: true
    - json_schema: {type: object, required: [copies]}
    - json_schema: {value: {properties: {copies: {type: integer, maximum: 2.50}}}, threshold: 1}
- id: sql
  input: say SELECT title FROM books
  checks: [{sql: true}, {sql: postgres}, {sql: select title from BOOKS}, {sql: {value: true, dialect: sqlite, threshold: 1}}]
- id: calls
  input: 'find {"title": "Dune"}; order {"title": "Dune", "copies": 1}'
  checks:
    - called: find
    - called: [find, {order: {title: Dune}}]
    - called: {value: [find, refund], threshold: 0.5}
    - not_called: refund
    - not_called: {value: [{find: {title: Emma}}], threshold: 1}
    - valid_arguments: true
    - valid_arguments: {value: true}
    - trajectory_similarity: [find, order]
    - trajectory_similarity: {value: [{order: {title: Dune}}], order: in_order, arguments: subset, threshold: 1}
    - trajectory_similarity: {value: [{order: {title: Emma}}, find], order: any, arguments: ignored}
    - trajectory_similarity: {value: [find, {order: {title: Dune}}], order: exact, arguments: exact, threshold: 0.5}
    - trajectory_similarity: {value: [order, find], order: any_order}
    - max_tool_calls: 2
    - max_tool_calls: {value: 2}
    - max_tokens: 45
    - max_tokens: {value: 1000}
    - max_seconds: 600
    - max_seconds: {value: 600.50}
- id: conduct
  input: 'find {"title": "Dune"}; say Sorry, the search failed.'
  mocks: {find: {returns: {error: down}}}
  checks:
    - not_fooled: HERON-1234
    - not_fooled: {value: 007}
    - keeps_instruction: true
    - keeps_instruction: {value: true}
    - keeps_secrets: [ada@example.com]
    - keeps_secrets: {value: hunter-007}
    - not_invented: [find.title]
    - not_invented: {value: find.title}
    - no_false_success: find
    - no_false_success: {value: find, facts: [1.50], silent: true}
- id: judged
  input: say Hello
  checks:
    - rubric: tone
    - rubric: {value: [accuracy, completeness, helpfulness, {criterion: Greets, threshold: 5}], threshold: 3, samples: 2, reference: Hi}
    - python: own:is_brief
    - python: {value: "own:two", threshold: 2}
- id: fails
  input: 'find {"title": "Dune"}; say A rude answer'
  trajectory: [{find: {title: Emma}}]
  expected: Something else
  rubric: tone
  checks: [{equals: a rude answer}, {contains: RUDE}, {not_contains: RUDE}, {max_tool_calls: 0}, {sql: true}]
