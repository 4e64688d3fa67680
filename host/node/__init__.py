"""Reads what a node prints and stores."""
