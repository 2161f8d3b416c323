"""The server around the pages: access, workers and shutdown."""
