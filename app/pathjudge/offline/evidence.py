"""Which offline judge this is, and how well it has been shown to agree with people."""

# Stored verdicts are keyed by this: raise it with any change that could alter a verdict.
VERSION = "1"

AGREEMENT = (
    "In development the offline judge agreed with people at about κ 0.6 on general-medicine "
    "answers and 0.77 on dermatology answers. None of those graders was a pathologist."
)
