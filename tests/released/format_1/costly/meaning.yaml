- {id: similar, input: say Hello, expected: Hi, eval_type: semantic_similarity, similarity_threshold: 1}
- id: meaning
  input: say Hello
  checks:
    - semantic_similarity: Hi
    - semantic_similarity: {value: 007, threshold: 1, guard: false, model: sentence-transformers/all-MiniLM-L6-v2}
    - entails: It greets
    - entails: {value: no, threshold: 1, model: cross-encoder/nli-deberta-v3-small}
