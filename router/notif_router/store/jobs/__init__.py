"""Jobs, and the reports of their runs."""
