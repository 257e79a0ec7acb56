"""Measures a model with TensorFlow. Only `exporting` and `session` import it."""
