"""Profiles, HLO, timelines and log directories, each into a `RunMetadata` and a side record."""
