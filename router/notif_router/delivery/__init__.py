"""Empty the outboxes into Mattermost.

A failure here is logged and nothing more (rule E5): the import contract keeps `emit` out of reach.
"""
