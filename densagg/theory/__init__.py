"""Exact risks, variances and bounds from the book, and risks measured by simulation."""

from densagg.theory.risk import RiskStudy, risk_study, squared_distance

__all__ = [
    "RiskStudy",
    "risk_study",
    "squared_distance",
]
