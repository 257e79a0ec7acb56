"""Every output format, for the window, the commands and Python."""
