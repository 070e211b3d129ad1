"""A long output, written one part at a time and assembled by code."""
