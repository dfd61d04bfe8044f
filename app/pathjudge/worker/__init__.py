"""Queues, heartbeats and takeover, on DBOS. It is handed the jobs, and knows no feature."""
