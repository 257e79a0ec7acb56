"""Folds a graph into a tree of groups, each level of which reads at a glance."""
