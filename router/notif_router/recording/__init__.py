"""The record worker's work: count LLM calls, and copy incidents to SQL."""
