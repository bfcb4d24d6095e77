"""The network that refines the direction, where the first has heard a source and its echo.

It trains on plainer rooms with exact geometry, and spends all that it learns on the direction. That
makes it the more precise of the two, and blind to its own mistakes.
"""
