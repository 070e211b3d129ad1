"""The team in Mattermost: what they say to the bot, and who is on call."""
