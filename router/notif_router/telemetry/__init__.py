"""The table of LLM calls, and reports on it."""
