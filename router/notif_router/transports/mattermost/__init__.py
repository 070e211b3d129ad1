"""Mattermost, by webhook or as a bot."""
