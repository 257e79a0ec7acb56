"""What pages, panels and commands are made of."""
