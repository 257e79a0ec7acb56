"""Spreads a graph over devices, for the shortest step that the simulator predicts."""
