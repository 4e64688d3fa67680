"""The virtual board: real MicroPython over simulated parts."""
