"""Keeping a service: its users, its backups and its monitoring."""
