"""Firenose tools that run on a computer."""
