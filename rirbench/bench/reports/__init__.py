"""Reports of results, as markdown, CSV, JSON, LaTeX and HTML."""
