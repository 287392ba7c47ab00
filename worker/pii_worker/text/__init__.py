"""Text itself: spans, offsets, characters, the view that detectors read, and the search for literals."""
