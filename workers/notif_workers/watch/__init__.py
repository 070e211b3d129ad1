"""Follow logs, and emit what their lines say."""
