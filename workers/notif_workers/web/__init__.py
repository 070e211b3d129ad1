"""The web process: the API, the console and the metrics. Only `address` and `login` work without the extra."""
