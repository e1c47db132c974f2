"""Conversations that have happened already, as a target: from files, a session database, or spans."""
