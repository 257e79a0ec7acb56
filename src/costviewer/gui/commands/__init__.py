"""Every command: its menu, its title, its keys and when it applies."""
