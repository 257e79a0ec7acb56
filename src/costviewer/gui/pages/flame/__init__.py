"""The groups with width as cost."""
