"""The dashboard: one short file for each page, with shared widgets in `parts`."""
