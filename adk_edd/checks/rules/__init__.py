"""The `rule` check: a condition, written in the Common Expression Language (CEL), that tool calls must meet."""
