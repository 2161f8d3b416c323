"""A result in words, tables and a report."""
