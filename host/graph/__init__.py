"""The one description of a model, from raw reading to score, and its floating-point meaning."""
