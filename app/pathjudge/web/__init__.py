"""The service: it checks access, calls a feature, and shows the result."""
