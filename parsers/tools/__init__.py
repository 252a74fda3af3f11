"""Import and export formats of annotation tools."""
