"""What is wrong with an array: the faults of its channels, and what cannot be told."""
