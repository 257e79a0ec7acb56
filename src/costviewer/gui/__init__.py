"""The window, and pictures drawn by the same painter. It holds no rule of its own."""
