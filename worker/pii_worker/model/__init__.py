"""Running a token classifier: tokens, windows, inference, decoding and boundary repair."""
