"""The assignment problem: pair rows with columns, one to one, for the greatest total weight."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

import numpy as np

from ilsvrc_core.support.arrays import Ints, renumber

_SOLVER_MODULE = "scipy.optimize._lsap"
_MOST_DENSE_CELLS = 1 << 22


@cache
def dense_solver() -> Callable[..., tuple[Ints, Ints]]:
    """Return SciPy's `linear_sum_assignment`. TrackEval uses it, so ties are broken alike.

    Importing all of `scipy.optimize` takes longer than scoring MOT17, so the solver's own extension
    module is loaded alone wherever SciPy has it as a file.
    """
    import scipy

    spec = PathFinder.find_spec(_SOLVER_MODULE, [f"{each}/optimize" for each in scipy.__path__])
    if spec:
        with suppress(ImportError, AttributeError):
            return module_from_spec(spec).linear_sum_assignment
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment


def greatest_total(row: Ints, column: Ints, weight: Ints) -> int:
    """Return the total weight of the best assignment. The arrays list distinct cells, (cells,)."""
    row, column = renumber(row), renumber(column)
    height, width = int(row.max()) + 1, int(column.max()) + 1
    if height * width <= _MOST_DENSE_CELLS:
        matrix = np.zeros((height, width))
        matrix[row, column] = weight
        return int(matrix[dense_solver()(matrix, maximize=True)].sum())
    from scipy.sparse import csr_matrix, hstack, identity
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # This solver must assign every row, so each gets a dummy partner worth 1, and real partners
    # are worth 1 more.
    gain = hstack([csr_matrix((weight + 1.0, (row, column))), identity(height)], format="csr")
    return int(gain[min_weight_full_bipartite_matching(gain, maximize=True)].sum()) - height
