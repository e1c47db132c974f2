"""Converts the rows that ADK's BigQuery agent analytics plugin writes into a trace of what the agent did."""
