"""Figures, tables and pages, and the folder that they are written to. It knows no feature."""
