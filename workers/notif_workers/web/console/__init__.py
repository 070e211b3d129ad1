"""The console: pages rendered on the server, from the same operations as the command."""
