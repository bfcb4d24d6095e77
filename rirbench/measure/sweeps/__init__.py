"""Impulse responses from the recording of a sweep.

`command` reads the two files, calls `deconvolve` and writes the responses. `deconvolve` has
`excitation` analyse the sound that was played. A `take` is one channel divided by that sound, and
`mishaps` says which takes can be used. `length` finds how long their responses sound. Last, the
result is checked twice: `residual` asks whether it explains the recording, and `bands` whether
every band is there and begins at one time.
"""
