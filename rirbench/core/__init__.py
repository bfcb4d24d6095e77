"""What plugins declare, and the registry that finds it."""
