"""Files in, selected jets out."""
