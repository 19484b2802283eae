"""Groups of items that are joined, directly or through others."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def connected_groups(count: int, pairs: ArrayLike) -> NDArray[np.int64]:
    """One label for each of `count` items, equal where a chain of `pairs` ([n, 2] item numbers) joins them.

    Labels run from 0 in the order of each group's first item, so the order of the pairs does not matter.
    """
    links = np.asarray(pairs, dtype=np.int64).reshape(-1, 2)
    graph = coo_array((np.ones(len(links), dtype=bool), (links[:, 0], links[:, 1])), shape=(count, count))
    _, labels = connected_components(graph, directed=False)
    _, first_item = np.unique(labels, return_index=True)
    ordered: NDArray[np.int64] = np.argsort(np.argsort(first_item))[labels]
    return ordered
