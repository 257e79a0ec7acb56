"""Predicts a step: when each operation and each copy would run on a machine."""
