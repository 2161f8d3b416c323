"""The runs behind the presets, lessons and comparisons."""
