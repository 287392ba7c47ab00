"""pii-eval as a stand-in for `opf eval`: its flags, its metrics and its files."""
