"""One reader per file format, each giving a table of cells."""
