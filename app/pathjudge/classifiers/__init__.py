"""The two side studies, of patches and of whole slides, and the scoring of any classifier."""
