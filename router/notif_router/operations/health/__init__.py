"""Whether alerts get through: `status`, `doctor` and the metrics."""
