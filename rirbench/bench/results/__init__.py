"""What a result is, when it may be reused or compared, and how it is stored."""
