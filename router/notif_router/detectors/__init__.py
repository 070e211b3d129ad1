"""Each detector is a few pure functions over runs or calls. What it finds becomes an ordinary event."""
