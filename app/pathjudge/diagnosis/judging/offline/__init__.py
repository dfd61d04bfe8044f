"""The built-in judge, which runs on a CPU and sends no text anywhere."""
