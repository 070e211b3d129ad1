"""A job is anything that runs again and again, and a run is one go of it."""
