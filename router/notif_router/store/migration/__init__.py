"""Bring a Redis of format 1, as 0.1.0 and 0.2.0 left it, to format 2."""
