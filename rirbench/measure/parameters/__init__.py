"""The room parameters of a user's responses, as a table and a plot."""
