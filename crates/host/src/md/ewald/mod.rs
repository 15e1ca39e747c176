//! The mesh's part of smooth particle-mesh Ewald (Essmann and others, 1995).
//!
//! The force is the gradient of the interpolated potential, so it conserves energy, and momentum only
//! to the tolerance. On a GPU the potential is found on a side stream, while the loop over near atoms runs.

mod accuracy;

use std::f64::consts::PI;

pub(super) use accuracy::Accuracy;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::md::Typed;
use corpuscle_kernels::md::ewald::{Convolve, InPotential, KickByMesh, MeasureModes};
use corpuscle_kernels::md::links::EnergyAndVirial;
use corpuscle_kernels::mesh::smooth::{Lattice, Spread, TakeSums, Weighted};

use super::atom_set::{AtomSet, Term, Vectors};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::mesh::fft::{self, Direction, Fft, FftChoice};
use crate::mesh::gain;
use crate::particles::Column;
use crate::primitives::reduce::Reducer;
use crate::{Buffer, Device, Domain, Real, Result, View};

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
    fn new(device: &Device, accuracy: &Accuracy, edges: [f64; 3]) -> Result<Self> {
        let (order, nodes) = accuracy.mesh(edges);
        let (count, padded) = (nodes.iter().product::<usize>(), fft::padded_len(nodes));
        let advice = "under 2^31 nodes in all, by a looser tolerance or a longer cutoff";
        require(padded < 1 << 31, "the mesh of Ewald's sum", nodes, advice)?;
        let fft = FftChoice::new::<T>(device, nodes, &[Direction::Forward, Direction::Inverse])?;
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
    largest: f64,
    net: f64,
    sum_of_squares: f64,
    mesh: Mesh<T>,
    reducer: Reducer<MeasureModes<T>>,
    total: Buffer<EnergyAndVirial>,
}

impl<T: Real> MeshTerm<T> {
    /// `column` holds the `charges`.
    #[inline(never)]
    pub fn new(
        atoms: &mut AtomSet<T>,
        accuracy: Accuracy,
        charges: &[f64],
        column: Column<Typed<T>>,
    ) -> Result<Self> {
        atoms.set.require_whole("Ewald's sum")?;
        let device = &atoms.set.side_stream()?;
        Ok(Self {
            side: device.clone(),
            accuracy,
            charges: column,
            largest: charges
                .iter()
                .fold(0.0, |largest, charge| charge.abs().max(largest)),
            net: charges.iter().sum(),
            sum_of_squares: charges.iter().map(|charge| charge * charge).sum(),
            mesh: Mesh::new(device, &accuracy, edges(atoms.set.domain()))?,
            reducer: Reducer::new(device)?,
            total: Buffer::scratch(device, 1)?,
        })
    }

    /// Enqueues finding the modes of the charge and then `work`, on the side stream. The set's stream follows.
    fn with_modes<R>(
        &mut self,
        atoms: &mut AtomSet<T>,
        work: impl FnOnce(&mut Self, Convolve<T>) -> Result<R>,
    ) -> Result<R> {
        let (domain, handles) = (atoms.set.domain(), (atoms.set.positions(), self.charges));
        atoms.set.show_to_side_stream(handles)?;
        let (positions, charges) = atoms.set.views_in_order(handles)?;
        let done = (self.transform(domain, positions, charges)).and_then(|waves| work(self, waves));
        atoms.set.device().follow(&self.side).and(done)
    }

    /// The views are of one set, and have been shown to the side stream.
    fn transform(
        &mut self,
        domain: Domain,
        positions: View<[T; 3]>,
        charges: View<Typed<T>>,
    ) -> Result<Convolve<T>> {
        let (device, to_fractions) = (&self.side, domain.to_fractions()?);
        if (edges(domain).iter().zip(self.mesh.edges))
            .any(|(now, then)| !KEPT.contains(&(now / then)))
        {
            self.mesh = Mesh::new(device, &self.accuracy, edges(domain))?;
        }
        let mesh = &mut self.mesh;
        let all = Weighted {
            lattice: Lattice {
                to_fractions: AXES.map(|axis| to_fractions[axis].into()),
                nodes: mesh.nodes.map(|nodes| nodes as u64),
            },
            positions: positions.ptr(),
            weights: charges.known_field(0).ptr(),
            scale: UNIT / self.largest,
            sums: mesh.sums.ptr(),
        };
        let take = TakeSums {
            sums: all.sums,
            unit: all.scale.recip(),
            values: mesh.values.ptr(),
        };
        // SAFETY: the views are of one set and stay as they are, and the mesh has at least the order's nodes.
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
        let lattice = self.with_modes(atoms, |Self { side, mesh, .. }, waves| {
            side.stage("ewald/transform", || {
                // SAFETY: this term's own buffers, of its mesh.
                unsafe { side.for_each(&BUILTIN, &waves)? };
                mesh.fft.run(Direction::Inverse, &mut mesh.values)
            })?;
            Ok(waves.lattice)
        })?;
        let handles = (
            atoms.set.positions(),
            self.charges,
            atoms.inertias,
            column.mutable(),
        );
        let (positions, charges, inertias, mut column) = atoms.set.views_in_order(handles)?;
        let (device, mesh) = (positions.device(), &self.mesh);
        let all = InPotential {
            lattice,
            potential: mesh.values.ptr(),
            positions: positions.ptr(),
            charges: charges.ptr(),
            inertias: inertias.ptr(),
            column: column.ptr(),
            time,
        };
        // SAFETY: as in `transform`, the column is exclusive, and each type has an inertia.
        let gathered = device.stage("ewald/gather", || unsafe {
            match mesh.order {
                4 => device.for_each(&BUILTIN, &KickByMesh::<T, 4>(all)),
                6 => device.for_each(&BUILTIN, &KickByMesh::<T, 6>(all)),
                _ => device.for_each(&BUILTIN, &KickByMesh::<T, 8>(all)),
            }
        });
        // The side stream must not change or free the potential sooner.
        self.side.follow(device).and(gathered)
    }

    fn measure(&mut self, atoms: &mut AtomSet<T>) -> Result<EnergyAndVirial> {
        let waves = self.with_modes(atoms, |Self { reducer, total, .. }, waves| {
            // SAFETY: this term's own buffers, of its mesh.
            unsafe {
                reducer
                    .run(MeasureModes {
                        waves,
                        total: total.ptr(),
                    })
                    .map(|()| waves)
            }
        })?;
        let (mut sums, alpha) = (self.total.to_vec()?[0], waves.alpha);
        // The background's energy goes as 1/V, so it is also its virial along each axis.
        let background = -PI * self.net * self.net / (2.0 * waves.volume * alpha * alpha);
        sums[..4].iter_mut().for_each(|sum| *sum += background);
        // The mesh has each charge's energy in its own potential too.
        sums[0] -= alpha / PI.sqrt() * self.sum_of_squares;
        Ok(sums)
    }
}
