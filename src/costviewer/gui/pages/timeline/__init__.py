"""When each operation ran."""
