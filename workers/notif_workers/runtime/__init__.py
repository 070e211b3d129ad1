"""What keeps the processes running: signals, logs, the supervisor and the private Redis."""
