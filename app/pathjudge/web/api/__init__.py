"""The REST routes. Each states the roles that may call it."""
