"""Each node's layer and phase, from the graph alone."""
