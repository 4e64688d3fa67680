class FirenoseError(Exception):
    """An expected failure. Its message is one line that names the cause and says what to do."""
