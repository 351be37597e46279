"""The interval of a share, for figures and for the tolerances of findings alike."""

from math import nan, sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def share_interval(count: float, total: int) -> tuple[float, float]:
    """Wilson's 95% interval. SciPy's takes whole counts only, and most of a second to import."""
    centre, scale = count + _Z**2 / 2, total + _Z**2
    reach = _Z * sqrt(count * (total - count) / total + _Z**2 / 4)
    return (centre - reach) / scale if count else 0.0, (centre + reach) / scale if count < total else 1.0


def share_with_interval(count: float, total: int) -> tuple[float, float, float]:
    """The share and the ends of its interval; NaN if there is nothing to count."""
    return (count / total, *share_interval(count, total)) if total else (nan, nan, nan)
