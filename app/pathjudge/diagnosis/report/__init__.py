"""A run's report. Each section is one module, and `build.py` lists them."""
