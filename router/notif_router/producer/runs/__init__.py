"""Report the runs of jobs."""
