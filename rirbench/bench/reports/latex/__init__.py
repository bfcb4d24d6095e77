"""Tables, figures and references for a two-column paper."""
