"""Tails and quantiles, from scipy.special, which imports in a third of scipy.stats' time."""


def normal_tail(z: float) -> float:
    """1 − Φ(z)."""
    from scipy.special import ndtr

    return float(ndtr(-z))


def binomial_tail(heads: int, tosses: int) -> float:
    """The chance of at most so many heads with a fair coin."""
    from scipy.special import bdtr

    return float(bdtr(heads, tosses, 0.5))


def t_tail(t: float, df: int) -> float:
    from scipy.special import stdtr

    return float(stdtr(df, -t))


def t_quantile(probability: float, df: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, probability))
