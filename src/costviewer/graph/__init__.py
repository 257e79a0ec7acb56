"""The neutral graph that every kind of file becomes."""
