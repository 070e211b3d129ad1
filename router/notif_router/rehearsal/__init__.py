"""Run past events through the real rules and the real planner, in memory. Nothing is sent or stored. Pure."""
