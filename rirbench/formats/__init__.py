"""Readers and writers of the files that users bring, and the downloads of data sets."""
