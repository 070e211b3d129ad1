"""Make the files and the tables that an installation needs."""
