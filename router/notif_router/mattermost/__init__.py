"""How a post looks, and how it reaches Mattermost."""
