"""Read n8n's errors, and check its workflows."""
