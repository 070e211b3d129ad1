"""Compose what we have to say, in English or French. Pure."""
