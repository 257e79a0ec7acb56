"""Each table, defined once. The terminal, which is narrow, asks for the `brief` ones."""
