"""Where a model's files come from, and what their hashes should be."""
