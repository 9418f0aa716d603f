"""Real data, and known densities to test estimators on."""

from densagg.datasets.known import integrated_squared_error, test_densities
from densagg.datasets.real import flights, penguins, randu
from densagg.datasets.signals import hidden_signal

__all__ = [
    "flights",
    "hidden_signal",
    "integrated_squared_error",
    "penguins",
    "randu",
    "test_densities",
]
