- id: adk_judges
  input: say Hello
  expected: Hello
  criteria:
    final_response_match_v2: {threshold: 1, judge_model_options: {judge_model: scripted-judge, num_samples: 1}}
    rubric_based_final_response_quality_v1: {threshold: 0.5, rubrics: [{rubric_id: r, rubric_content: {text_property: Greets}}]}
    rubric_based_tool_use_quality_v1: 1
    rubric_based_multi_turn_trajectory_quality_v1: 1
    hallucinations_v1: 0.5
    multi_turn_task_success_v1: 1
    multi_turn_tool_use_quality_v1: 1
    multi_turn_trajectory_quality_v1: 1
    response_evaluation_score: 4
    safety_v1: 1
