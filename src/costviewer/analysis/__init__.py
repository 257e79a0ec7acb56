"""The answers that are computed from a graph."""
