"""Sugiyama's layered layout: cycle removal, ranking, ordering, coordinates and routing."""

from costviewer.layout.layered.pipeline import layered

__all__ = ["layered"]
