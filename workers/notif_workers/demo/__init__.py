"""`notif-router demo`: a tour, the throw-away service that it runs on, and its stand-in model."""
