"""What happened inside an in-process run. The `project` fixture empties both lists."""

requests = []  # each LlmRequest that a scripted model received
notes = []

note = notes.append  # for an agent's tools and callbacks to show that they ran
