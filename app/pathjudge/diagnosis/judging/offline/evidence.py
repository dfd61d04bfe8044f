"""Which offline judge this is, and how well it has been shown to agree with people."""

# Stored verdicts are keyed by this: raise it with any change that could alter a verdict.
VERSION = "1"

AGREEMENT = (
    "On the data that it was developed with, cross-validated by case, the offline judge agreed "
    "with people at κ 0.62 on 1,297 answers in general medicine (Savage et al. 2024) and at "
    "κ 0.81 on 435 in dermatology (Johri et al. 2025, under that study's rule). None of those "
    "graders was a pathologist."
)
