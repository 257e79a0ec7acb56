"""Pictures and plots to a `QPainter`, with no window."""
