"""The bundled examples and icons."""
