"""Finding the index space: by a net, as in the paper, or by pursuit."""

from densagg.index.estimator import MultiIndex, multi_index

__all__ = ["MultiIndex", "multi_index"]
