"""Locating the sources in a user's own recording, with any method of `ssl`.

`command` opens the recording, and calls a function in `locate`. That cuts the recording into
pieces: `sources` chooses and groups windows to find each source, and `tracking` takes every window
in turn. Each piece goes to the `Locator` in `channels`, which mends or leaves out the faulty
channels that `wiring` finds. `array` then asks the method about each pair of microphones, and
combines its answers. Far from any surface `stand` takes its place: `direct` scores every direction
by the direct sound, and `shape` says which angles the array can tell. `overlap` removes known
sources to reveal further ones, and `plot` draws the pictures.
"""
