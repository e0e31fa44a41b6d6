"""Suite files, read into a Suite."""
