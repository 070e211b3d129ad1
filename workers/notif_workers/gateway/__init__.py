"""The gateway: it stands between a program and its LLM provider, changes nothing, and watches each call."""
