"""Try an event, a routing file or an n8n export. Nothing is sent."""
