"""What channels are owed, and what was given up on."""
