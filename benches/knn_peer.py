"""Times a peer on the particles of `corpuscle bench knn`, the tree's build included.

Both give the sorted distances and the indices of 32 neighbors, in the order of the input.
"""

import argparse
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from plummer import sphere
from timing import median_ms

NEIGHBORS = 32
SAMPLES = 32

type Positions = NDArray[np.float32]
type Distances = NDArray[np.floating]


def jz_tree(positions: Positions, checked: slice) -> tuple[float, Distances]:
    import jax
    from jztree.config import KNNConfig
    from jztree.knn import knn

    # The default leaves too little room for the nodes of a centrally peaked input.
    settings = KNNConfig(tree=replace(KNNConfig().tree, alloc_fac_nodes=2.0))
    resident = jax.device_put(positions)
    search = jax.jit(lambda points: knn(points, NEIGHBORS, cfg=settings))
    milliseconds, found = median_ms(lambda: jax.block_until_ready(search(resident)), runs=11)
    return milliseconds, np.asarray(found[0][checked])


def scipy(positions: Positions, checked: slice) -> tuple[float, Distances]:
    from scipy.spatial import cKDTree

    # It works in f64 alone, so the widening is not timed.
    points = positions.astype(np.float64)

    def search() -> Distances:
        # Beside the defaults, these settings halve the build and speed the queries a little.
        tree = cKDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)
        # Queries in the tree's own order stay in the cache, which repays the reordering.
        order = tree.indices
        found = tree.query(points[order], NEIGHBORS, workers=-1)
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        distances, _indices = (np.take(table, rank, axis=0) for table in found)
        return np.asarray(distances)

    milliseconds, distances = median_ms(search, runs=1)
    return milliseconds, distances[checked]


def brute_force(positions: Positions, checked: slice) -> NDArray[np.float64]:
    x, y, z = positions.T.astype(np.float64, order="C")
    squares = ((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2 for a, b, c in positions[checked])
    return np.sqrt([np.sort(np.partition(row, NEIGHBORS)[:NEIGHBORS]) for row in squares])


def main() -> None:
    peers = {"jz-tree": jz_tree, "scipy": scipy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", nargs="?", choices=peers, default="jz-tree")
    parser.add_argument("--count", type=int, default=1 << 24)
    arguments = parser.parse_args()

    count = arguments.count
    positions, checked = sphere(count)[0].astype(np.float32), slice(0, count, count // SAMPLES | 1)
    milliseconds, distances = peers[arguments.peer](positions, checked)
    exact = brute_force(positions, checked)
    error = np.max(np.abs(distances - exact) / exact[:, -1:])
    print(f"knn/{count} peer {milliseconds:.3f} ms   error {error:.2e}   {arguments.peer}")


if __name__ == "__main__":
    main()
