"""pii-train: fine-tune a token classifier and write it as an installable model."""
