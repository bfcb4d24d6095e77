"""What `interp` and `field` share: both estimate impulse responses."""
