"""Times friends-of-friends on the CPU against SciPy, for the periodic snapshot that is its argument."""

import sys

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from timing import median_ms

import corpuscle


def by_scipy(positions: NDArray[np.float64], length: float, side: float) -> int:
    pairs = cKDTree(positions, boxsize=side).query_pairs(length, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(positions),) * 2)
    return int(connected_components(graph, directed=False)[0])


def main(snapshot: str) -> None:
    with h5py.File(snapshot) as file:
        side = float(np.max(file["Header"].attrs["BoxSize"]))
        positions = file["PartType1/Coordinates"][:].astype(np.float64) % side
    length = 0.2 * side / len(positions) ** (1 / 3)
    ms, labels = median_ms(lambda: corpuscle.groups(positions, length, box=side, device="cpu"), 3)
    print(f"corpuscle {ms:8.0f} ms   {labels.max() + 1} groups")
    ms, groups = median_ms(lambda: by_scipy(positions, length, side), 1)
    print(f"scipy     {ms:8.0f} ms   {groups} groups")


if __name__ == "__main__":
    main(*sys.argv[1:])
