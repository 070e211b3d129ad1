"""What processes and senders show of their health."""
