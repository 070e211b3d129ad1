"""One module for each service that takes notices."""
