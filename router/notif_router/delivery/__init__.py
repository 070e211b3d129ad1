"""Empty the outboxes. `planner` decides what a channel is told, and the other modules carry that out.

A failure here is logged and nothing more (rule E5): the import contract keeps `emit` out of reach.
"""
