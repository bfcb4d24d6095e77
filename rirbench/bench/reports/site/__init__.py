"""A static web site that works offline."""
