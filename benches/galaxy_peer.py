"""Compares maps and profiles of the gas with yt's, and prints the relative differences.

python galaxy_peer.py CORPUSCLE FILE WIDTH_IN_KPC

The particles are made physical by each dataset's own factors, or else by yt's reader. Both codes
then get the same support radii. yt's SPH maps sample the kernels at the pixels' centers, so they are drawn finely and then averaged.
"""

import json
import subprocess
import sys
import tempfile
from typing import Any

import h5py
import numpy as np
import yt

PIXELS, FINER = 16, 64
KPC, SUN = 3.085677581e21, 1.98841e33
FACTORS = [
    ("to_cgs", "a_scaling", "h_scaling"),
    ("CGSConversionFactor", "aexp-scale-exponent", "h-scale-exponent"),
    (
        "Conversion factor to CGS (not including cosmological corrections)",
        "a-scale exponent",
        "h-scale exponent",
    ),
]


def physical(file: h5py.File, *names: str) -> Any:
    """In cgs, or None if the dataset or its factors are missing."""
    header = file["Header"].attrs
    for dataset in (file["PartType0"][name] for name in names if name in file["PartType0"]):
        for keys in (keys for keys in FACTORS if keys[0] in dataset.attrs):
            cgs, of_a, of_h = (dataset.attrs[key] for key in keys)
            return dataset[:] * (cgs * header["Time"] ** of_a * header["HubbleParam"] ** of_h)
    return None


def load(path: str) -> tuple[Any, float]:
    """yt's dataset, and the file's unit of length in kpc."""
    file, data = h5py.File(path), {}
    gas = file["PartType0"]
    if (positions := physical(file, "Coordinates")) is None:
        units = yt.load(path)
        length, mass = units.length_unit.to("cm").d, units.mass_unit.to("g").d
        positions, masses = length * gas["Coordinates"][:], mass * gas["Masses"][:].astype(float)
        density = mass / length**3 * gas["Density"][:].astype(float)
    else:
        masses, density = physical(file, "Masses", "Mass"), physical(file, "Density", "Densities")
        if (heat := physical(file, "Temperature", "Temperatures")) is None:
            weight = 4 / (1 + 3 * 0.76 + 4 * 0.76 * gas["ElectronAbundance"][:])
            heat = 2 / 3 * physical(file, "InternalEnergy") * weight * 1.67262e-24 / 1.38065e-16
        data["temperature"] = heat, "K"
        for name, along in zip("xyz", physical(file, "Velocities", "Velocity").T, strict=True):
            data[f"particle_velocity_{name}"] = along, "cm/s"
    if (support := physical(file, "SmoothingLength", "SmoothingLengths")) is None:
        support = 2.5 * np.cbrt(3 * masses / (4 * np.pi * density))
    data["particle_mass"], data["density"] = (masses / SUN, "Msun"), (density, "g/cm**3")
    data["smoothing_length"] = support / KPC, "kpc"
    for name, along in zip("xyz", positions.T, strict=True):
        data[f"particle_position_{name}"] = along / KPC, "kpc"
    bounds = np.stack([positions.min(0) / KPC - 1e4, positions.max(0) / KPC + 1e4], 1)
    dataset = yt.load_particles(data, length_unit="kpc", mass_unit="Msun", bbox=bounds)
    return dataset, float(positions[0, 0] / KPC / gas["Coordinates"][0, 0])


def main(program: str, path: str, width: float, folder: str) -> None:
    def run(words: str) -> Any:
        done = subprocess.run(
            [program, *words.split(), path, "--json"], capture_output=True, check=True, cwd=folder
        )
        return json.loads(done.stdout)

    dataset, unit = load(path)
    view = f"--center auto --width {width}kpc --pixels {PIXELS} --kernel cubic --exact -o map.npy"
    view += " --kernel-gamma 1" * ("SmoothingLengths" in h5py.File(path)["PartType0"])
    found = run(f"project {view} --unit Msun/pc^2")["center"]
    center = dataset.arr(unit * np.array(found), "kpc")

    def projected(field: str, weight: Any = None) -> Any:
        plot = yt.ProjectionPlot(
            dataset, "z", ("gas", field), center, (width, "kpc"), weight_field=weight
        )
        plot.set_buff_size(PIXELS * FINER)
        return plot.frb["gas", field]

    def averaged(fine: Any) -> Any:
        return np.nan_to_num(np.array(fine)).reshape(PIXELS, FINER, PIXELS, FINER).mean((1, 3))

    def report(name: str, ours: Any, theirs: Any) -> None:
        print(f"{name:16} {np.nansum(abs(ours - theirs)) / np.nansum(abs(theirs)):.1e}")

    fine = projected("density").to("Msun/pc**2")
    density = averaged(fine)
    report("column density", np.load(f"{folder}/map.npy"), density)
    for field, name, in_unit in [("temperature",) * 2 + ("K",), ("velocity", "velocity_z", "km/s")]:
        if ("gas", name) in dataset.derived_field_list:
            # Both are compared as the mass times the mean.
            theirs = averaged(np.array(projected(name, ("gas", "density")).to(in_unit)) * fine)
            if field == "velocity":
                theirs = density * theirs.sum() / density.sum() - theirs
            run(f"project {view} --field {field}")
            report(field, np.load(f"{folder}/map.npy") * density, theirs)

    shells = f"--type 0 --min-radius {width / 10}kpc --max-radius {width}kpc --bins 5"
    run(f"profile {shells} --length-unit kpc --mass-unit Msun -o shells.csv")
    rows = np.genfromtxt(f"{folder}/shells.csv", delimiter=",", names=True)
    masses = dataset.all_data()["gas", "mass"].to("Msun").d
    places = np.stack([dataset.all_data()["gas", name].to("kpc").d for name in "xyz"], 1)
    radii = np.linalg.norm(places - center.d, axis=1)
    within = np.array([masses[radii < radius].sum() for radius in rows["radius"]])
    report("enclosed mass", rows["enclosed_mass"], within)
    report(
        "circular speed", rows["circular_velocity"], np.sqrt(4.30092e-6 * within / rows["radius"])
    )


if __name__ == "__main__":
    yt.set_log_level("error")
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], float(sys.argv[3]), scratch)
