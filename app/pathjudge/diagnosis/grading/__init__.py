"""Pathologists' blinded grades, and the random samples that they are given on."""
