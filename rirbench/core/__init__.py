"""`Method`, `Task` and `Suite`, the registry that finds them in plugins, and calling a method."""
