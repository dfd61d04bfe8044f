"""Whole slides, by multiple-instance learning. The commands are `embed`, `train` and `predict`."""
