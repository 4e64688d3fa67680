"""Simulated sensors, written from their datasheets and the vendors' own drivers."""
