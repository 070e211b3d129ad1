"""How each report reads in a terminal."""
