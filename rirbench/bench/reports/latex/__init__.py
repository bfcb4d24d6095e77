"""Tables, figures and references for a paper in LaTeX."""
