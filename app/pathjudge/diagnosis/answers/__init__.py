"""What a model is shown of a case, and how its answers are stored and reused."""
