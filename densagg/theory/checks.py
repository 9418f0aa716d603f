"""The check that the formulas make on their arguments."""

import math


def require_at_least(least: float, **values: float) -> None:
    """Raise an error naming the first value that is below `least`, infinite or NaN."""
    for name, value in values.items():
        if not least <= value < math.inf:
            raise ValueError(f"{name} must be finite and at least {least}, not {value}")
