"""Impulse responses from the recording of a sweep.

`command` reads the two files, calls `deconvolve` and writes the responses. `deconvolve` first has
`excitation` analyse the sound that was played, and divide each channel by it. It then asks
`mishaps` whether a channel clipped, holds another sound or ran on another clock. Last, it cuts the
responses out of the channels that pass.
"""
