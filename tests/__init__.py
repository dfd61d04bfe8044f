"""A regular package, or the one of this name that torchstain installs would hide it."""
