"""The command line: it parses options, calls a feature, and shows the result."""
