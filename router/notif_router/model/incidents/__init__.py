"""The records that the route worker decides on."""
