"""The one place that decides what a channel is told, with which mentions, and when. Pure.

`queueing.deliveries_for` says which outboxes hear of a turn's changes. `plan.plan` says what an outbox does next.
"""
