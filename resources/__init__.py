"""The bundled examples, icons and signatures of ops."""
