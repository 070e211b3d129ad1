"""Gathering the incidents that share a cause. Merging would hide a fault; a group names each member, so it can be bold.

A group is an `Incident` too. It starts as a copy of its first member and takes over that member's post. From then on
each event counts in its own incident and in the group, and only the group is told to a channel.
"""
