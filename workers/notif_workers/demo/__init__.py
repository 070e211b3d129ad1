"""`notif-router demo`: a tour, and the stand-in model that it calls."""
