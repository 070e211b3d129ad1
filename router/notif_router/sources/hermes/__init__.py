"""What Hermes says of its failures, in its log and to its hook."""
