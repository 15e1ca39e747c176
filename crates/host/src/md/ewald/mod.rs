//! The mesh's part of smooth particle-mesh Ewald (Essmann and others, 1995).
//!
//! The force is the gradient of the interpolated potential, so it conserves energy, and momentum only
//! to the tolerance. On a GPU the potential is found on a side stream, while the loop over near atoms runs.

mod accuracy;
mod visitors;

use std::f64::consts::PI;

pub(super) use accuracy::Accuracy;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::geometry::Inputs;
use corpuscle_kernels::md::Typed;
use corpuscle_kernels::md::ewald::{Convolve, InPotential, KickByMesh, MeasureModes};
use corpuscle_kernels::md::links::EnergyAndVirial;
use corpuscle_kernels::mesh::smooth::{Lattice, Spread, TakeSums, Weighted};
use visitors::Visitors;

use super::atom_set::{AtomSet, Term, Vectors};
use super::charges::ChargeTotals;
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::distributed::Messenger;
use crate::error::require;
use crate::mesh::fft::{self, Direction, Fft, FftChoice};
use crate::mesh::gain;
use crate::particles::Column;
use crate::primitives::reduce::Reducer;
use crate::spatial::neighbors::inputs;
use crate::{Buffer, Device, Domain, Ranks, Real, Result};

/// The largest charge is summed as this integer, which leaves room for 32,000 on one node.
const UNIT: f64 = (1u64 << 48) as f64;

/// The mesh is chosen anew once an edge of the box is outside these shares of its length.
const KEPT: std::ops::Range<f64> = 0.8..1.04;

struct Mesh<T: Real> {
    /// Those of the box that it was chosen for.
    edges: [f64; 3],
    order: usize,
    nodes: [usize; 3],
    sums: Buffer<u64>,
    /// The charge, then its modes, then the potential.
    values: Buffer<T>,
    gains: Buffer<T>,
    fft: Fft<T>,
}

/// The box's axis for each of the mesh's. Atoms are stored in lines along x, so the nodes are too.
const AXES: [usize; 3] = [2, 1, 0];

fn edges(domain: Domain) -> [f64; 3] {
    AXES.map(|axis| domain.period(axis).length())
}

impl<T: Real> Mesh<T> {
    fn new(device: &Device, ranks: &Ranks, accuracy: &Accuracy, edges: [f64; 3]) -> Result<Self> {
        let (order, nodes) = accuracy.mesh(edges);
        let advice = "under 2^31 nodes in all, by a looser tolerance or a longer cutoff";
        require(
            fft::padded_len(nodes) < 1 << 31,
            "the mesh of Ewald's sum",
            nodes,
            advice,
        )?;
        let fft = FftChoice::new::<T>(
            device,
            ranks,
            nodes,
            &[Direction::Forward, Direction::Inverse],
        )?;
        let (count, padded) = (
            ranks.share(nodes[0]).len() * nodes[1] * nodes[2],
            fft.buffer_len(),
        );
        device.check_memory(bytes_of::<u64>(count) + bytes_of::<T>(padded) + fft.bytes::<T>())?;
        // In a triclinic box the two signs of the highest wave number are different waves, so it is left out.
        let along = |nodes: usize| {
            (0..=nodes / 2).map(move |number| {
                if 2 * number == nodes {
                    0.0
                } else {
                    gain(order, number, nodes)
                }
            })
        };
        Ok(Self {
            edges,
            order,
            nodes,
            sums: device.zeros(count)?,
            values: device.zeros(padded)?,
            gains: device.upload(&Vec::from_iter(
                nodes.into_iter().flat_map(along).map(T::from_f64),
            ))?,
            fft: fft.build()?,
        })
    }
}

pub(super) struct MeshTerm<T: Real> {
    /// The mesh is this stream's.
    side: Device,
    accuracy: Accuracy,
    charges: Column<Typed<T>>,
    totals: ChargeTotals,
    mesh: Mesh<T>,
    messenger: Messenger,
    reducer: Reducer<MeasureModes<T>>,
    total: Buffer<EnergyAndVirial>,
}

impl<T: Real> MeshTerm<T> {
    /// `column` holds the charges.
    #[inline(never)]
    pub fn new(
        atoms: &mut AtomSet<T>,
        accuracy: Accuracy,
        totals: ChargeTotals,
        column: Column<Typed<T>>,
    ) -> Result<Self> {
        let (device, ranks) = (&atoms.set.side_stream()?, atoms.shares.ranks());
        Ok(Self {
            side: device.clone(),
            accuracy,
            charges: column,
            totals,
            mesh: Mesh::new(device, ranks, &accuracy, edges(atoms.set.domain()))?,
            messenger: Messenger::new(device, ranks),
            reducer: Reducer::new(device)?,
            total: Buffer::scratch(device, 1)?,
        })
    }

    /// Enqueues finding the modes of the charge and then `work`, on the side stream. The set's stream follows.
    fn with_modes(
        &mut self,
        atoms: &mut AtomSet<T>,
        work: impl FnOnce(&mut Self, Convolve<T>) -> Result<()>,
    ) -> Result<(Convolve<T>, Option<Visitors<T>>)> {
        let (domain, handles) = (atoms.set.domain(), (atoms.set.positions(), self.charges));
        if (edges(domain).iter().zip(self.mesh.edges))
            .any(|(now, then)| !KEPT.contains(&(now / then)))
        {
            self.mesh = Mesh::new(
                &self.side,
                &self.messenger.ranks,
                &self.accuracy,
                edges(domain),
            )?;
        }
        atoms.set.show_to_side_stream(handles)?;
        let ((positions, charges), ids) = atoms.set.views_in_order((handles, atoms.set.ids()))?;
        let (mut positions, mut charges, mut visitors) = (positions.ptr(), charges.ptr(), None);
        if self.messenger.ranks.size() > 1 {
            let own = Inputs {
                ids: ids.ptr(),
                ..inputs::<T, 3>(&self.side, positions, 0.0)
            };
            // SAFETY: the views are of one set, and a split set's stream is the side stream.
            let invited =
                unsafe { Visitors::invite(&mut self.messenger, &self.mesh, domain, own, charges)? };
            (positions, charges) = (invited.positions(), invited.charges.ptr());
            visitors = Some(invited);
        }
        // SAFETY: both are the set's, and shown to the side stream, or else the visitors'.
        let done = unsafe { self.transform(domain, positions, charges) };
        let done = done.and_then(|waves| work(self, waves).map(|()| (waves, visitors)));
        atoms.set.device().follow(&self.side).and(done)
    }

    /// # Safety
    /// Both are live for the side stream and equally long, and stay as they are.
    unsafe fn transform(
        &mut self,
        domain: Domain,
        positions: Ptr<[T; 3]>,
        charges: Ptr<Typed<T>>,
    ) -> Result<Convolve<T>> {
        let (device, to_fractions, mesh) = (&self.side, domain.to_fractions()?, &mut self.mesh);
        let planes = self.messenger.ranks.share(mesh.nodes[0]);
        let all = Weighted {
            lattice: Lattice {
                to_fractions: AXES.map(|axis| to_fractions[axis].into()),
                nodes: mesh.nodes.map(|nodes| nodes as u64),
                first_plane: planes.start as u64,
                planes: planes.len() as u64,
            },
            positions,
            // A charge is the first field of its row.
            weights: Ptr::new(charges.address(), charges.len(), charges.stride()),
            scale: UNIT / self.totals.largest,
            sums: mesh.sums.ptr(),
        };
        let take = TakeSums {
            sums: all.sums,
            unit: all.scale.recip(),
            values: mesh.values.ptr(),
        };
        // SAFETY: the caller's promise, and the mesh has at least the order's nodes.
        device.stage("ewald/spread", || unsafe {
            match mesh.order {
                4 => device.for_each(&BUILTIN, &Spread::<T, 4>(all)),
                6 => device.for_each(&BUILTIN, &Spread::<T, 6>(all)),
                _ => device.for_each(&BUILTIN, &Spread::<T, 8>(all)),
            }?;
            device.for_each(&BUILTIN, &take)
        })?;
        device.stage("ewald/transform", || {
            mesh.fft.run(Direction::Forward, &mut mesh.values)
        })?;
        let mut rest: Ptr<T> = mesh.gains.ptr();
        let gains = mesh.nodes.map(|nodes| {
            let own = rest;
            rest = own.part(nodes / 2 + 1..own.len());
            own
        });
        Ok(Convolve {
            lattice: all.lattice,
            modes: mesh.fft.modes(&mesh.values),
            layout: mesh.fft.layout(),
            gains,
            alpha: self.accuracy.alpha,
            volume: domain.volume(),
        })
    }
}

impl<T: Real> Term<T> for MeshTerm<T> {
    fn kick(&mut self, atoms: &mut AtomSet<T>, column: Vectors<T>, time: f64) -> Result<()> {
        let (Convolve { lattice, .. }, visitors) =
            self.with_modes(atoms, |Self { side, mesh, .. }, waves| {
                side.stage("ewald/transform", || {
                    // SAFETY: this term's own buffers, of its mesh.
                    unsafe { side.for_each(&BUILTIN, &waves)? };
                    mesh.fft.run(Direction::Inverse, &mut mesh.values)
                })
            })?;
        let handles = (
            atoms.set.positions(),
            self.charges,
            atoms.inertias,
            column.mutable(),
        );
        let (positions, charges, inertias, mut column) = atoms.set.views_in_order(handles)?;
        let (device, mesh) = (positions.device(), &self.mesh);
        let mut all = InPotential {
            lattice,
            potential: mesh.values.ptr(),
            positions: positions.ptr(),
            charges: charges.ptr(),
            inertias: inertias.ptr(),
            column: column.ptr(),
            time,
        };
        let mut away = None;
        if let Some(visitors) = visitors {
            let kicks = device.zeros(visitors.charges.len())?;
            (all.positions, all.charges, all.column) =
                (visitors.positions(), visitors.charges.ptr(), kicks.ptr());
            away = Some((visitors, kicks));
        }
        // SAFETY: as in `with_modes`, the column is exclusive, and each type has an inertia.
        let gathered = device.stage("ewald/gather", || unsafe {
            match mesh.order {
                4 => device.for_each(&BUILTIN, &KickByMesh::<T, 4>(all)),
                6 => device.for_each(&BUILTIN, &KickByMesh::<T, 6>(all)),
                _ => device.for_each(&BUILTIN, &KickByMesh::<T, 8>(all)),
            }
        });
        // The side stream must not change or free the potential sooner.
        self.side.follow(device).and(gathered)?;
        away.map_or(Ok(()), |(visitors, kicks)| {
            // SAFETY: the column is exclusive, and no loop has run since the visitors were invited.
            unsafe { visitors.send_home(&mut self.messenger, &kicks, column.ptr()) }
        })
    }

    fn measure(&mut self, atoms: &mut AtomSet<T>) -> Result<EnergyAndVirial> {
        let (waves, _) = self.with_modes(atoms, |Self { reducer, total, .. }, waves| {
            // SAFETY: this term's own buffers, of its mesh.
            unsafe {
                reducer.run(MeasureModes {
                    waves,
                    total: total.ptr(),
                })
            }
        })?;
        let (mut sums, alpha) = (self.total.to_vec()?[0], waves.alpha);
        self.messenger.ranks.sum(&mut sums)?;
        // The background's energy goes as 1/V, so it is also its virial along each axis.
        let background = -PI * self.totals.net.powi(2) / (2.0 * waves.volume * alpha * alpha);
        sums[..4].iter_mut().for_each(|sum| *sum += background);
        // The mesh has each charge's energy in its own potential too.
        sums[0] -= alpha / PI.sqrt() * self.totals.sum_of_squares;
        Ok(sums)
    }
}
