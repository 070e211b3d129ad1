"""Look back at incidents and at LLM calls."""
