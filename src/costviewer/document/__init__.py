"""An open file: its message, its history, its derived graph and what is attached to it."""
