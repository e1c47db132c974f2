"""Intercepting an agent's tool calls, model calls and workflow nodes, to mock, stop and trace them."""
