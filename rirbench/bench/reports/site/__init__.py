"""The report as a static web site that works offline."""
