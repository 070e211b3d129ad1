"""The records that the layers pass to each other. The field names and defaults of a stored one are its format."""
