"""A recording's column, and the integer steps in its unit, for each slot of a reading."""

COLUMNS = (
    ("temperature_c", 100),
    ("humidity_pct", 100),
    ("pressure_hpa", 1000),
    ("tvoc_ppb", 1),
    ("eco2_ppm", 1),
    ("raw_h2", 1),
    ("raw_ethanol", 1),
    ("gas_ohm", 1),
    ("pm1_0", 100),
    ("pm2_5", 100),
    ("nc0_5", 100),
    ("nc1_0", 100),
    ("nc2_5", 100),
)
