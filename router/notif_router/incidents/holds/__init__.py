"""Silences, quiet hours and `inhibit`. A hold delays posts, not facts."""
