"""What a tab shows, in small parts and without Qt."""
