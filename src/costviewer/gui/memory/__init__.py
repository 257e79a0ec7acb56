"""The view of memory over the step."""
