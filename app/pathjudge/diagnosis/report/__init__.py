"""A run's report. Each section is one module of `sections/`, whose `__init__.py` lists them.

`section.py` says what a section may hold, and `schema.py` gives its numbers their key in `Report`.
"""
