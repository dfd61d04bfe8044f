"""Tails and quantiles. SciPy is slow to import, and a small report never needs it."""

from math import erfc, sqrt


def normal_tail(z: float) -> float:
    """1 − Φ(z)."""
    return erfc(z / sqrt(2)) / 2


def t_tail(t: float, df: int) -> float:
    from scipy.special import stdtr

    return float(stdtr(df, -t))


def t_quantile(probability: float, df: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, probability))
