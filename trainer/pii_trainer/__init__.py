"""Making and scoring a model."""
