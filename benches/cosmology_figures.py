"""Draws docs/cosmology.png: a run's spectrum against halofit, and its halos against Watson's fit.

    python cosmology_figures.py power.csv halos.csv LINEAR HALOFIT

The first two are from `corpuscle power` and `groups`, for a box of 256 Mpc/h at z = 0. The others
are tables of k and P(k). Needs matplotlib.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

VOLUME = 256.0**3
# Planck 2018's density of matter, in 10¹⁰ M☉/h for each (Mpc/h)³.
DENSITY = 8.6316


def sigma(mass: Array, linear: Array) -> Array:
    k, power = linear.T
    x = k * np.cbrt(0.75 * mass[..., None] / (np.pi * DENSITY))
    window = 3 * (np.sin(x) - x * np.cos(x)) / x**3
    return np.asarray(np.sqrt(np.trapezoid(k**3 * power * window**2, np.log(k)) / (2 * np.pi**2)))


def watson(mass: Array, linear: Array) -> Array:
    """dn/d ln M of friends-of-friends groups, from Watson and others (2013)."""
    own = sigma(mass, linear)
    slope = np.log(sigma(mass / 1.05, linear) / sigma(mass * 1.05, linear)) / (2 * np.log(1.05))
    multiplicity = 0.282 * ((1.406 / own) ** 2.163 + 1) * np.exp(-1.21 / own**2)
    return np.asarray(multiplicity * DENSITY / mass * slope)


def main(spectrum: str, catalog: str, linear_table: str, halofit_table: str) -> None:
    run, halos = (np.genfromtxt(path, delimiter=",", names=True) for path in (spectrum, catalog))
    run, linear = run[run["k"] <= 3], np.loadtxt(linear_table)
    figure, axes = plt.subplots(
        2, 2, figsize=(9.5, 5), sharex="col", height_ratios=[2.2, 1], layout="constrained"
    )
    k, halofit = run["k"], np.loadtxt(halofit_table)
    fit = np.interp(k, halofit[:, 0], halofit[:, 1])
    axes[0, 0].loglog(k, run["power"], ".", label="this run")
    axes[0, 0].loglog(k, fit, label="halofit")
    axes[0, 0].loglog(k, np.interp(k, linear[:, 0], linear[:, 1]), ":", label="linear")
    axes[0, 0].set(ylabel="P(k) [(Mpc/h)³]")
    axes[1, 0].plot(k, run["power"] / fit, ".")
    axes[1, 0].set(xlabel="k [h/Mpc]")

    edges = (20 * 2.0 ** np.arange(10) - 0.5) * halos["mass"][0] / halos["members"][0]
    counts, widths = np.histogram(halos["mass"], edges)[0], np.diff(np.log(edges))
    within = edges[:-1, None] * np.exp(widths[:, None] * (np.arange(8) + 0.5) / 8)
    found, expected = counts / (widths * VOLUME), watson(within, linear).mean(axis=1)
    masses, noise = 1e10 * np.sqrt(edges[1:] * edges[:-1]), found / np.sqrt(counts)
    axes[0, 1].errorbar(masses, found, noise, fmt=".", label="this run")
    axes[0, 1].loglog(masses, expected, label="Watson et al. (2013)")
    axes[0, 1].set(ylabel="dn/d ln M [(Mpc/h)⁻³]")
    axes[1, 1].errorbar(masses, found / expected, noise / expected, fmt=".")
    axes[1, 1].set(xlabel="M [M☉/h]")
    for (top, bottom), band in zip(axes.T, [0.1, 0.15], strict=True):
        top.legend()
        bottom.axhspan(1 - band, 1 + band, color="0.9", zorder=0)
        bottom.set(ylabel="run over fit", ylim=(0.7, 1.4))
    figure.savefig(Path(__file__).resolve().parent.parent / "docs" / "cosmology.png", dpi=100)
    print(f"spectrum: {(run['power'] / fit).min():.3f} to {(run['power'] / fit).max():.3f}")
    print("halos:", counts, (found / expected).round(3))


if __name__ == "__main__":
    main(*sys.argv[1:])
