"""Outside teams: the cases that they are handed, their answers, and their scores."""
