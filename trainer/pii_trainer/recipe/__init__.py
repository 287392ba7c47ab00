"""How the built-in model is made: its data, its vocabulary and its training rounds."""
