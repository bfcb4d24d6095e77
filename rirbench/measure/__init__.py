"""The tools for users' own measurements. They never import the benchmark."""
