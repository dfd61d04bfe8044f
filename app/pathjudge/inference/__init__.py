"""Calling models, on a server or in this process. It knows no database and no case."""
