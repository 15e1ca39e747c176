//! Flat systems and shrink-wrapped boxes.
//!
//! LAMMPS keeps `dimension` and `boundary` in its input script, so its data files look the same
//! whether or not an axis is periodic, or there at all. The atoms have to tell.

use corpuscle::{Device, Domain, Nearest, Ranks};
use corpuscle_io::atoms::{Atoms, Format};
use glam::DVec3;

use super::{Boundaries, domain_of};
use crate::frame::Frame;
use crate::ranks::{greatest, on_any};
use crate::{Context, Result};

/// With fewer atoms than this, motion within a plane may be chance.
const MIN_PLANAR_ATOMS: usize = 8;

/// Whether the atoms are a two-dimensional system. Each of the `ranks` has its part of them.
pub fn is_planar(
    context: &Context,
    ranks: &Ranks,
    atoms: &Atoms,
    asked: &Boundaries,
    cutoff: f64,
) -> Result<bool> {
    let motions = || atoms.velocities.iter().chain(&atoms.momenta);
    let heights = ranks.all_gather(
        atoms
            .positions
            .first()
            .map(|position| position[2])
            .as_slice(),
    )?;
    let Some(&z) = heights.first() else {
        return Ok(false);
    };
    let is_off = atoms.positions.iter().any(|position| position[2] != z)
        || motions().any(|motion| motion[2] != 0.0);
    let is_level = !on_any(ranks, is_off)? && atoms.total() > 1;
    let moves_along = |axis: usize| on_any(ranks, motions().any(|motion| motion[axis] != 0.0));
    let domain = domain_of(atoms.cell);
    let ([a, b, c], periodic) = (domain.vectors(), domain.periodic());
    if !is_level || a[2] != 0.0 || b[2] != 0.0 {
        return Ok(false);
    }
    // LAMMPS calls z periodic in every two-dimensional run.
    let is_lammps = matches!(atoms.format, Format::LammpsData | Format::LammpsDump);
    if periodic[2] && (!is_lammps || asked.periodic.is_some() || asked.cell.is_some()) {
        return Ok(false);
    }
    let bottom = domain.origin()[2];
    let reason = if c == [0.0; 3] && periodic[0] && periodic[1] {
        "the box has no third edge"
    } else if is_lammps && (c[2] < cutoff || c[2] <= 1.0) {
        ensure!(
            z == 0.0 && bottom < 0.0 || !periodic[2],
            "all atoms have one z, in a box that is thinner than the cutoff: --periodic=xy runs \
             them as a two-dimensional system, and --periodic as a stack of layers"
        );
        "all atoms have one z, in a thin box"
    } else if atoms.total() >= MIN_PLANAR_ATOMS && z == 0.0 && moves_along(0)? && moves_along(1)? {
        "all atoms lie and move in the plane z = 0"
    } else {
        return Ok(false);
    };
    context.note(format!("space is two-dimensional, as {reason}"));
    Ok(true)
}

/// Refuses LAMMPS data whose box was drawn tightly around the atoms along an axis, as `boundary s`
/// does. Taken as periodic, its two faces would collide.
pub fn refuse_shrink_wrapped(ranks: &Ranks, atoms: &Atoms) -> Result<()> {
    if atoms.format != Format::LammpsData || atoms.total() < 2 {
        return Ok(());
    }
    let domain = domain_of(atoms.cell);
    let mut periodic = domain.periodic();
    for axis in (0..3).filter(|&axis| domain.periodic()[axis]) {
        periodic[axis] = !is_shrink_wrapped(ranks, atoms, domain, axis)?;
    }
    let names = |wanted: bool| {
        let axes = (0..3).filter(|&axis| domain.periodic()[axis] && periodic[axis] == wanted);
        String::from_iter(axes.map(|axis| ['x', 'y', 'z'][axis]))
    };
    let (tight, rest) = (names(false), names(true));
    let option = match rest.is_empty() {
        true => "--open".to_owned(),
        false => format!("--periodic={rest}"),
    };
    ensure!(
        tight.is_empty(),
        "atoms touch both faces of the box along {tight}, as in a shrink-wrapped box: give \
         {option} to leave that open, or --periodic if it does repeat"
    );
    Ok(())
}

fn is_shrink_wrapped(ranks: &Ranks, atoms: &Atoms, domain: Domain, axis: usize) -> Result<bool> {
    let (positions, frame) = (&atoms.positions, Frame::of_box(domain));
    let length = DVec3::from(domain.vectors()[axis]).length();
    let spacing = (domain.volume() / atoms.total() as f64).cbrt();
    // The distances from the lower and from the upper face.
    let depths =
        |at: [f64; 3]| [1.0, -1.0].map(|side| length * (0.5 + side * frame.in_periods(at)[axis]));
    let margin = |face: usize| {
        let own = (positions.iter().map(|&at| depths(at)[face])).fold(f64::INFINITY, f64::min);
        greatest(ranks, -own).map(|negative| -negative)
    };
    let margins = [margin(0)?, margin(1)?];
    let touching = 0.05 * spacing;
    if !margins
        .iter()
        .all(|margin| (-1e-9 * length..touching).contains(margin))
    {
        return Ok(false);
    }
    // LAMMPS leaves the same margin at both faces. With few decimals that may be chance.
    let decimals = margins[0] * 1e6;
    if margins[0] > 1e-5 * length
        && (margins[0] - margins[1]).abs() < 1e-9 * length
        && (decimals - decimals.round()).abs() > 1e-3
    {
        return Ok(true);
    }
    // Else the faces collide if most atoms on them are much nearer to an atom across the face than
    // to any on their own side.
    let depth = |&at: &[f64; 3]| depths(at).into_iter().fold(f64::INFINITY, f64::min);
    let layers = positions
        .iter()
        .copied()
        .filter(|at| depth(at) < 2.0 * spacing);
    let layers = ranks.all_gather(&Vec::from_iter(layers))?;
    let nearest =
        |points: &[[f64; 3]]| Nearest::new(2).smoothing_lengths::<f64>(&Device::cpu(), points);
    let mut joined = domain.periodic().map(|_| false);
    joined[axis] = true;
    let at_face = Frame::new(domain.with_periodic(joined), domain.origin().into());
    let across = Vec::from_iter(layers.iter().map(|&at| at_face.to_local(at).to_array()));
    let (own_side, any_side) = (nearest(&layers)?, nearest(&across)?);
    let on_face = || (0..layers.len()).filter(|&at| depth(&layers[at]) < touching);
    let colliding = on_face().filter(|&at| any_side[at] < 0.25 * own_side[at]);
    Ok(2 * colliding.count() > on_face().count())
}
