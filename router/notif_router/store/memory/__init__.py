"""What Redis keeps for the workers, kept in memory instead. `check --history` and the tests run on it. Pure."""
