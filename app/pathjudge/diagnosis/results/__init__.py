"""What a run came to: outcomes and their denominators, progress, and the declared analysis."""
