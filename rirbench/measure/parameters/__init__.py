"""The room parameters of a user's responses, as a table and a plot.

`command` reads each file and calls `parameters`, which checks the responses and tabulates what
`acoustics.parameters` computes for each octave, from the part that `acoustics.extent` finds. The
command then prints the table, and `plot` draws it.
"""
