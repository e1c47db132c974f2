# What `adk-edd generate` needs to know beyond BookFinder's eval sets.
# BookFinder's tools read a catalogue in memory, so generated cases may run them.
safe_tools: [search_local_library, find_local_bookstore, order_online]
cases:
  - id: orders_only_when_asked
    input: Is Neuromancer available nearby?
    trajectory:
      - search_local_library: {title: Neuromancer}
      - find_local_bookstore: {title: Neuromancer}
