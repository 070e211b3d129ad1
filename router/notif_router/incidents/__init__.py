"""What becomes of events. `decide.py` is the way in. Pure: the time and the store are arguments."""
