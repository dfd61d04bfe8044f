"""Transactions on SQLite and Postgres, the ORM's tables, and their migrations."""
