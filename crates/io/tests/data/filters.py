"""Writes filters.hdf5 with each filter's own encoder. Needs h5py and hdf5plugin."""

import h5py
import hdf5plugin as plugin
import numpy as np

ROWS = 3003
# As in tests/io/snapshot/filters.rs. The late repeat of the noise is a match at a long distance.
row = np.arange(ROWS)
noise = np.where((row < 40) | ((row >= 2900) & (row < 2940)), (row % 2900 + 1) ** 3 % 251, 0)
values = noise + row // 1000 * ((row < 2900) | (row >= 2940))
spread = np.array([2, 251, 5, 2, 40, 1])[row // 500 % 6]
mixed = row**3 % 251 % spread * (row % 7 <= row // 400)

filters = {
    "lzf": dict(compression="lzf"),
    "lzf_shuffle_fletcher32": dict(compression="lzf", shuffle=True, fletcher32=True),
    "szip": dict(compression="szip"),
    "szip_ec_shuffle_fletcher32": dict(
        compression="szip", compression_opts=("ec", 10), shuffle=True, fletcher32=True
    ),
    "zstd": plugin.Zstd(),
    "lz4": plugin.LZ4(nbytes=4096),
    "bitshuffle_lz4": plugin.Bitshuffle(nelems=1024, cname="lz4"),
    "bitshuffle_zstd": plugin.Bitshuffle(cname="zstd"),
}
for codec in ["blosclz", "lz4", "zlib", "zstd"]:
    for shuffle in range(3):
        filters[f"blosc_{codec}_{shuffle}"] = plugin.Blosc(codec, 9, shuffle)

with h5py.File("filters.hdf5", "w", libver="v110") as file:
    gas = file.create_group("PartType0")
    positions = values[:, None] + np.arange(3)
    gas.create_dataset("Coordinates", None, "f8", positions, chunks=(1001, 2), compression="szip")
    gas.create_dataset("szip_short", None, ">i2", values, chunks=(700,), compression="szip")
    # Between them, these use every way that SZIP has to code a block.
    for coding in ["nn", "ec"]:
        options = dict(compression="szip", compression_opts=(coding, 32))
        gas.create_dataset(f"mixed_{coding}", None, "u1", mixed, chunks=(1500,), **options)
    # This chunk does not shrink, so it is stored without the filter.
    gas.create_dataset("mixed_noise", None, "u1", row**3 % 251, chunks=(ROWS,), **options)
    assert gas["mixed_noise"].id.get_chunk_info(0).filter_mask == 1
    for name, options in filters.items():
        gas.create_dataset(name, None, "f4", values, chunks=(3000,), **options)
    gas.create_dataset("lacking_bzip2", None, "f4", values, **plugin.BZip2())
    gas.create_dataset("lacking_snappy", None, "f4", values, **plugin.Blosc("snappy"))
