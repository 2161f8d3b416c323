"""What follows from a posterior: summaries, classifiers, checks and forecasts."""
