"""Ways to tell someone: serial telemetry, and the radios that are configured."""
