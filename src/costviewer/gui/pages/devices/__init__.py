"""The view of devices, links and traffic."""
