"""Running a token classifier: tokens, windows, inference and decoding."""
