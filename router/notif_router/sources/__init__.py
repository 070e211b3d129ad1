"""What other programs say, turned into the arguments of `emit`. Pure."""
