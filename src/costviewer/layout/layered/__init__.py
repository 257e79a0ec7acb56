"""Layered layout: layers, then the order in each, then coordinates, then routes."""

from costviewer.layout.layered.pipeline import layered

__all__ = ["layered"]
