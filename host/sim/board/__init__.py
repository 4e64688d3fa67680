"""The virtual board's hardware. This package runs inside MicroPython, beneath the unmodified firmware."""
