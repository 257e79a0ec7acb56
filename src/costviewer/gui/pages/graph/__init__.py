"""The drawing of a graph."""
