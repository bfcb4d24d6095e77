"""What the tasks `interp` and `field` share, since both estimate impulse responses."""
