"""The processes and the command. They hold loops and wiring; the rules are in `notif_router`."""
