"""The tools for users' own measurements. They never import the benchmark.

`sweeps` turns a recording into impulse responses, and `parameters` computes their room parameters.
`inspection` finds an array's faulty channels, `repair` replaces them, and `rendering` builds on the
repair to make Ambisonics. `localisation` finds the sources in a recording. Each of these packages
has a `command` module, which imports numpy only when the command runs.

The packages share their options (`flags`), the reading of files (`reading`), and the check that
signals are impulse responses (`responses`).
"""
