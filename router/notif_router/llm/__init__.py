"""LLM calls that fail cleanly. Judging a reply is pure."""
