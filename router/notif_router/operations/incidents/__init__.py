"""Look at incidents, silences and dead deliveries, and act on them."""
