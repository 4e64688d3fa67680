"""Recordings: reading them, the public collections, and simulated scenarios."""
