"""What the property panel shows and can do, as rows that know nothing of Qt."""
