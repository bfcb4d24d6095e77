"""Results: their stored format, their store, and the rules for reusing and comparing them."""
