"""Forces on a batch of crystals through PyTorch's autograd, as for a machine-learned potential.

The list gives the indices and the shifts, which are constants. The vectors are made again from them
in PyTorch, so that the energy has gradients with respect to the positions and the cells.
"""

import torch

import corpuscle

CUTOFF = 2.5
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def model(distances: torch.Tensor) -> torch.Tensor:
    """Lennard-Jones, in place of a network. Each pair comes twice."""
    return (2 * (distances**-12 - distances**-6)).sum()


def main() -> None:
    torch.manual_seed(1)
    sites = torch.cartesian_prod(*[torch.arange(4.0, dtype=torch.float64)] * 3) / 4
    sides = torch.tensor([4.4, 4.6, 4.8], dtype=torch.float64)
    cells = (sides[:, None, None] * torch.eye(3)).to(DEVICE)
    positions = (sides[:, None, None] * sites).reshape(-1, 3)
    positions = (positions + 0.03 * torch.randn_like(positions)).to(DEVICE).requires_grad_()
    batch = torch.arange(len(sides), device=DEVICE).repeat_interleave(len(sites))

    pairs = corpuscle.neighbors(positions, CUTOFF, cells, pbc=True, batch=batch)
    shifts = torch.einsum("pa,pax->px", pairs.shifts.to(cells.dtype), cells[batch[pairs.i]])
    vectors = positions[pairs.j] + shifts - positions[pairs.i]
    (gradient,) = torch.autograd.grad(model(vectors.norm(dim=1)), positions)

    first = corpuscle.MolecularDynamics(positions[batch == 0], CUTOFF, cells[0])
    difference = (first.forces + gradient[batch == 0]).abs().max()
    print(
        f"{len(pairs)} pairs; the forces differ from the built-in potential's by {difference:.1e}"
    )


if __name__ == "__main__":
    main()
