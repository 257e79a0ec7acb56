"""See where time and memory go in a TensorFlow graph, edit it, and save it."""

__version__ = "0.1.0"
