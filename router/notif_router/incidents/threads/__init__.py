"""What a thread has to say of its cases, and when. `settle.py` runs the rest."""
