"""Typed, checked, reversible edits of any message, driven by its descriptor."""
