"""What a channel is owed, and what it is sent."""
