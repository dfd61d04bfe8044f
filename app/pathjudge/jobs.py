"""Every kind of work that a standing worker takes."""
