"""Draws docs/ratios.png from the rows of docs/benchmarks.md that have a bar. Needs matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"


def rated_rows() -> list[tuple[str, float, float, float]]:
    """Each row's name, ratio, bar and aim."""
    section = (DOCS / "benchmarks.md").read_text().split("\n## GPU\n")[1].split("\n#")[0]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("| `")]
    return [
        (cells[0].strip(" `"), float(cells[-3]), float(cells[-2]), float(cells[-1]))
        for cells in rows
        if cells[-1].strip()
    ]


def main() -> None:
    names, ratios, bars, aims = zip(*reversed(rated_rows()), strict=True)
    figure, axes = plt.subplots(figsize=(8, 5), layout="constrained")
    axes.barh(names, ratios, color="#7fb2dd", label="measured")
    axes.plot(bars, names, "k|", markersize=14, label="bar")
    axes.plot(aims, names, "o", color="#c8501e", markerfacecolor="none", label="aim")
    for name, ratio in zip(names, ratios, strict=True):
        axes.text(0.52, name, f"{ratio:.2f}", verticalalignment="center")
    ticks = [1, 2, 4, 8, 16]
    axes.set(xscale="log", xlim=(0.5, 18), xlabel="times as fast as the baseline, on one H100")
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.minorticks_off()
    axes.legend()
    figure.savefig(DOCS / "ratios.png", dpi=100)


if __name__ == "__main__":
    main()
