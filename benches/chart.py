"""Draws docs/ratios.png from the GPU table of docs/benchmarks.md. Needs matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"


def rows_with_a_baseline() -> list[tuple[str, float]]:
    """Each row's name and ratio."""
    section = (DOCS / "benchmarks.md").read_text().split("\n## GPU\n")[1].split("\n#")[0]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("| `")]
    return [(cells[0].strip(" `"), float(cells[-1])) for cells in rows if cells[-1].strip()]


def main() -> None:
    names, ratios = zip(*reversed(rows_with_a_baseline()), strict=True)
    figure, axes = plt.subplots(figsize=(8, 6), layout="constrained")
    axes.bar_label(axes.barh(names, ratios, color="#7fb2dd"), fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xlim=(0, 1.1 * max(ratios)), xlabel="times as fast as the baseline, on one H100")
    figure.savefig(DOCS / "ratios.png", dpi=100)


if __name__ == "__main__":
    main()
