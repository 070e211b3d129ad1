"""`make bench`, or `make bench ONLY=name`. Everything runs on loopback, is bounded, and stops by itself."""
