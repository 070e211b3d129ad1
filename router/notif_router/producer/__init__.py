"""What runs inside a producer. Importing it must stay cheap, and using it must never hurt the host."""
