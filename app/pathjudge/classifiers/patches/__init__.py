"""Zero-shot classification of labelled patches. `benchmark.py` is the command."""
