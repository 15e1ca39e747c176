//! The mesh's part of TreePM. Each component of the field has a transform of its own, as finite
//! differences would need a longer cutoff for the same error.

use std::f64::consts::{PI, TAU};

use corpuscle_kernels::gravity::CLOUD_POWER;
use corpuscle_kernels::gravity::long_range::{FieldModes, POTENTIAL};

use crate::device::buffer::bytes_of;
use crate::device::{BUILTIN, host_memory};
use crate::gravity::divided::on_slabs;
use crate::gravity::{Field, PointMasses};
use crate::mesh::contrast::Contrast;
use crate::mesh::deposit::DepositPlan;
use crate::mesh::fft::{Direction, Fft, FftChoice};
use crate::mesh::{GatherPlan, Slabs, gain};
use crate::{
    Buffer, Deposit, Device, Gather, Gravity, Mesh, Ranks, Real, Result, Scheme, View, ViewMut,
};

const SCHEME: Scheme = Scheme::Pcs;
const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Inverse];

/// Bodies go to and from the mesh in batches of this many, which bounds the scratch memory.
const BATCH: usize = 1 << 24;

pub(super) struct LongRange<T: Real> {
    mesh: Mesh<3>,
    ranks: Ranks,
    slabs: Option<Slabs>,
    cutoff: f64,
    gravity_constant: f64,
    deposit: DepositPlan<T, 3>,
    gather: GatherPlan<T, 3>,
    contrast: Contrast<T>,
    fft: Fft<T>,
    green: Buffer<T>,
    gains: Buffer<T>,
    density: Buffer<T>,
    component: Buffer<T>,
}

/// The number of squared lengths that a vector of wave numbers can have.
fn squares(nodes: usize) -> usize {
    3 * (nodes / 2).pow(2) + 1
}

/// The Fourier transform of the cloud, at q = k × cutoff: (2n + 1)!! jₙ(q)/qⁿ with n one more than its power.
fn cloud(q: f64) -> f64 {
    let order = CLOUD_POWER + 1;
    if q < 8.0 {
        let next = |term: &mut f64, k: usize| {
            *term *= -0.5 * q * q / (k * (2 * (order + k) + 1)) as f64;
            Some(*term)
        };
        return 1.0 + (1..30).scan(1.0, next).sum::<f64>();
    }
    // The recurrence of the spherical Bessel functions, which is stable where q exceeds their order.
    let (mut lower, mut upper) = (q.cos(), q.sin() / q);
    for n in 0..order {
        let factor = (2 * n + 1) * (2 * n + 3);
        (lower, upper) = (upper, factor as f64 * (upper - lower) / (q * q));
    }
    upper
}

impl<T: Real> LongRange<T> {
    /// `tree` is the short-range part that this completes.
    pub fn bytes_needed(
        device: &Device,
        mesh: Mesh<3>,
        tree: &Gravity,
        bodies: usize,
    ) -> Result<u64> {
        mesh.check()?;
        let (nodes, batch, slab) = (mesh.nodes(), bodies.min(BATCH), mesh.slab(&tree.divided));
        let deposit = Deposit::new(slab, SCHEME).reproducible(tree.reproducible);
        let fft = FftChoice::new::<T>(device, &tree.divided, nodes, &DIRECTIONS)?;
        let parts = [
            DepositPlan::<T, 3>::bytes_needed(&deposit, device, batch)?,
            Gather::new(slab, SCHEME).scratch_bytes::<T>(device, batch),
            Contrast::<T>::bytes(device),
            fft.bytes::<T>(),
            bytes_of::<T>(squares(nodes[0]) + nodes[0] / 2 + 1 + 2 * fft.buffer_len()),
        ];
        Ok(parts.into_iter().fold(0, u64::saturating_add))
    }

    pub fn new(device: &Device, mesh: Mesh<3>, tree: &Gravity, bodies: usize) -> Result<Self> {
        let ([nodes, ..], batch, split) = (mesh.nodes(), bodies.min(BATCH), tree.split());
        let green = |square: usize| {
            let q = TAU * (square as f64).sqrt() * split.cutoff / split.period;
            T::from_f64(cloud(q) / square.max(1) as f64)
        };
        let gains =
            (0..nodes / 2 + 1).map(|number| T::from_f64(gain(SCHEME.order(), number, nodes)));
        let (ranks, slab) = (&tree.divided, mesh.slab(&tree.divided));
        let fft = FftChoice::new::<T>(device, ranks, mesh.nodes(), &DIRECTIONS)?.build()?;
        Ok(Self {
            mesh,
            ranks: ranks.clone(),
            slabs: Slabs::new(device, ranks, mesh, SCHEME.order() as f64 / 2.0)?,
            cutoff: split.cutoff,
            gravity_constant: tree.gravity_constant,
            deposit: Deposit::new(slab, SCHEME)
                .reproducible(tree.reproducible)
                .plan(device, batch)?,
            gather: Gather::new(slab, SCHEME).plan(device, batch)?,
            contrast: Contrast::new(device, true)?,
            green: device.upload(&host_memory::collect((0..squares(nodes)).map(green))?)?,
            gains: device.upload(&Vec::from_iter(gains))?,
            density: fft.buffer()?,
            component: fft.buffer()?,
            fft,
        })
    }

    pub fn fft_on_host(&self) -> bool {
        self.fft.on_host()
    }

    /// Enqueues overwriting `field`.
    pub fn run(&mut self, bodies: PointMasses<'_, T>, field: Field<'_, T>) -> Result<()> {
        let device = &self.density.device().clone();
        field.checked(device, bodies.checked(device)?.positions.len())?;
        let masses = bodies.views().1;
        if masses.is_empty() && self.slabs.is_none() {
            return Ok(());
        }
        self.contrast.weigh(masses.len(), Some(masses), true)?;
        self.contrast.sum_over(&self.ranks)?;
        let mut slabs = self.slabs.take();
        let solved = on_slabs(slabs.as_mut(), bodies, field, |bodies, field| {
            self.solve(bodies, field)
        });
        self.slabs = slabs;
        solved
    }

    /// On this rank's planes.
    fn solve(&mut self, bodies: PointMasses<'_, T>, field: Field<'_, T>) -> Result<()> {
        let (device, nodes) = (
            &self.density.device().clone(),
            self.mesh.own_nodes(&self.ranks),
        );
        let ((positions, masses), (accelerations, potentials)) = (bodies.views(), field.views());
        if positions.is_empty() {
            self.density.clear()?;
        }
        for batch in batches(positions.len()) {
            let (at, weights) = (
                positions.slice(batch.clone())?,
                masses.slice(batch.clone())?,
            );
            let values = self.density.first_mut(nodes);
            match batch.start {
                0 => self.deposit.run(at, Some(weights), values)?,
                _ => self.deposit.add(at, Some(weights), values)?,
            }
        }
        device.stage("tree pm/transform", || {
            self.contrast
                .center(self.density.first_mut(nodes), self.mesh.node_count())?;
            self.fft.run(Direction::Forward, &mut self.density)
        })?;
        if let Some(mut accelerations) = accelerations {
            for axis in 0..3 {
                self.sample(
                    axis as u64,
                    positions,
                    accelerations.view_mut().field(axis * size_of::<T>())?,
                )?;
            }
        }
        potentials.map_or(Ok(()), |to| self.sample(POTENTIAL, positions, to))
    }

    fn sample(
        &mut self,
        component: u64,
        positions: View<'_, [T; 3]>,
        mut values: ViewMut<'_, T>,
    ) -> Result<()> {
        let (device, [side, ..]) = (&self.density.device().clone(), self.mesh.size());
        // φ = −4πGρ/k², with k = 2πn/L and a transform that does not normalize.
        let potential = -self.gravity_constant / (PI * side) / self.mesh.node_count() as f64;
        // The short-range potential has a mean, whose integral is 2π/3 times the cloud's mean r².
        let integral = TAU * (self.cutoff / side).powi(2) / (2 * CLOUD_POWER + 5) as f64;
        let modes = FieldModes {
            density: self.fft.modes(&self.density),
            field: self.fft.modes(&self.component),
            layout: self.fft.layout(),
            component,
            green: self.green.ptr(),
            gains: self.gains.ptr(),
            unit: if component == POTENTIAL {
                potential
            } else {
                potential * TAU / side
            },
            mean: self.gravity_constant * integral / side,
            totals: self.contrast.totals().ptr(),
        };
        device.stage("tree pm/transform", || {
            // SAFETY: separate buffers of this plan, with the lengths that its mesh needs.
            unsafe { device.for_each(&BUILTIN, &modes)? };
            self.fft.run(Direction::Inverse, &mut self.component)
        })?;
        let on_nodes = self.component.first(self.mesh.own_nodes(&self.ranks));
        batches(positions.len()).try_for_each(|batch| {
            self.gather.run(
                on_nodes,
                positions.slice(batch.clone())?,
                values.view_mut().slice(batch)?,
            )
        })
    }
}

fn batches(count: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..count)
        .step_by(BATCH)
        .map(move |first| first..count.min(first + BATCH))
}

#[test]
fn the_clouds_transform_is_its_integral() {
    for q in [0.0, 0.5, 7.99, 8.01, 40.0] {
        let radii = (0..20_000).map(|step| (f64::from(step) + 0.5) / 20_000.0);
        let weight = |x: f64| x * x * (1.0 - x * x).powi(CLOUD_POWER as i32);
        let wave = |x: f64| {
            if q == 0.0 {
                1.0
            } else {
                (q * x).sin() / (q * x)
            }
        };
        let integral = radii.clone().map(|x| weight(x) * wave(x)).sum::<f64>()
            / radii.map(weight).sum::<f64>();
        assert!((cloud(q) - integral).abs() < 1e-10, "{q}");
    }
}
