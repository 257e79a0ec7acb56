"""The kinds of message that open. `table` lists them; nothing else asks which kind it has."""
