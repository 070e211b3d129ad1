"""What happens to one place of a fault: it fails, recovers, goes quiet, or someone answers for it."""
