"""The record worker's side of Redis."""
