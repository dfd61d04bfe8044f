"""The one report that patches, slides and `score` all end in."""
