"""Judges and their verdicts: the protocol, its kinds, the rubric and the jury."""
