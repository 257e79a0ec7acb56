"""Each device's memory over the step."""
