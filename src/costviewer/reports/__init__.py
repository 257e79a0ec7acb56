"""Tables and data exports."""
