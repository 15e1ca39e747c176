//! A simulation's state in the terms of the file that it started from.

use corpuscle::{Real, md};
use corpuscle_io::atoms::{Atoms, Cell};
use glam::DVec3;
use rayon::prelude::*;

use crate::Result;
use crate::frame::{Frame, widen};
use crate::space::domain_of;

/// The atoms at one step, as the simulation has them.
pub struct StepState<T> {
    pub atoms: md::Atoms<T>,
    pub step: u64,
    pub time: f64,
}

#[derive(Clone)]
pub struct FileState {
    /// As of the last update.
    pub atoms: Atoms,
    pub frame: Frame,
    /// The box at the start, which the frame is of.
    pub first_cell: Option<Cell>,
}

impl FileState {
    /// Takes on the state of a step, wrapped into the file's box.
    pub fn update<T: Real>(&mut self, at_step: &StepState<T>) -> Result<&mut Atoms> {
        let (
            Self {
                atoms,
                frame,
                first_cell,
            },
            state,
        ) = (self, &at_step.atoms);
        if let Some(mut cell) = first_cell.filter(|_| state.domain != frame.domain()) {
            // A barostat has scaled x, y and z. The file's corner moves with the rest of space.
            let extent = |edges: [[f64; 3]; 3]| {
                edges
                    .map(|edge| DVec3::from(edge).abs())
                    .iter()
                    .sum::<DVec3>()
            };
            let corner = DVec3::from(cell.origin) - frame.to_file(frame.domain().origin().into());
            let scale = extent(state.domain.vectors()) / extent(cell.vectors);
            cell.origin = (frame.to_file(state.domain.origin().into()) + corner * scale).into();
            cell.vectors = state.domain.vectors();
            atoms.cell = Some(cell);
        }
        let in_box = Frame::of_box(domain_of(atoms.cell));
        let rows = state.positions.par_iter().with_min_len(1 << 14);
        (rows.map(|&at| frame.to_file(widen(at)).into())).collect_into_vec(&mut atoms.positions);
        atoms.images = add_images(in_box.images(&atoms.positions)?, &state.images);
        let rows = atoms.positions.par_iter_mut().with_min_len(1 << 14);
        rows.for_each(|at| *at = in_box.wrapped(*at).into());
        let rows = state.velocities.par_iter().with_min_len(1 << 14);
        (rows.map(|&of| widen(of).into())).collect_into_vec(&mut atoms.velocities);
        (atoms.step, atoms.time) = (Some(at_step.step), Some(at_step.time));
        Ok(atoms)
    }
}

pub fn add_images(mut images: Vec<[i32; 3]>, earlier: &[[i32; 3]]) -> Vec<[i32; 3]> {
    let rows = images.par_iter_mut().zip(earlier).with_min_len(1 << 14);
    rows.for_each(|(sum, earlier)| {
        *sum = [0, 1, 2].map(|axis| sum[axis].saturating_add(earlier[axis]))
    });
    images
}
