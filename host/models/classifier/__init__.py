"""The event classifier: it names the likely cause of an event, and has no say in the alarm."""
