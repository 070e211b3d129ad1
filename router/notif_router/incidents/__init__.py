"""What becomes of events: fingerprints, incidents and holds. Pure; the time is always an argument."""
