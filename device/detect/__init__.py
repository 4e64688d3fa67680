"""From a reading to normal, warning or alarm. Replay runs these same files."""
