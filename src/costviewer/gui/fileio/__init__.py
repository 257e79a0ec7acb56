"""Opening, saving, exporting, autosave and watching the disk."""
