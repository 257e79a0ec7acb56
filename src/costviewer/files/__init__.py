"""Bytes to message and back: encodings, detection, limits and atomic saving."""
