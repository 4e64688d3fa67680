"""Firenose firmware. It runs on MicroPython and CircuitPython, and imports on CPython."""
