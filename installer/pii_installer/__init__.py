"""Getting a model: sources, verification, the store, export and tuning."""
