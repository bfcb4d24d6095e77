"""Results as markdown, CSV, JSON, LaTeX and HTML."""
