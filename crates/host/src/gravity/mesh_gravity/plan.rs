//! The stages of particle-mesh gravity.

use std::f64::consts::{PI, TAU};
use std::fmt;

use corpuscle_kernels::gravity::mesh_gravity::{Differentiate, Factors, Rescale, Solve};
use rayon::prelude::*;

use super::MeshGravity;
use super::slab::{MARGIN, Slab};
use crate::device::buffer::bytes_of;
use crate::device::{BUILTIN, host_memory, natively};
use crate::gravity::divided::on_slabs;
use crate::gravity::{Field, PointMasses};
use crate::mesh::deposit::DepositPlan;
use crate::mesh::fft::{Direction, Fft, FftChoice};
use crate::mesh::{GatherPlan, Slabs};
use crate::{Buffer, Deposit, Device, Gather, Real, Result, View};

/// A [`MeshGravity`] ready to run on a device, for bodies in the precision `T`.
pub struct MeshGravityPlan<T: Real> {
    settings: MeshGravity,
    deposit: DepositPlan<T, 3>,
    gather: GatherPlan<T, 3>,
    fft: Fft<T>,
    /// Those of x, then of y, then of z.
    factors: Buffer<Factors>,
    /// Holds first the masses, then their Fourier modes, and last the potential.
    mesh: Buffer<T>,
    accelerations: Buffer<[T; 3]>,
    /// With several ranks.
    slabs: Option<Slabs>,
    slab: Option<Slab<T>>,
}

impl MeshGravity {
    fn deposit(&self) -> Deposit<3> {
        Deposit::new(self.mesh.slab(&self.ranks), self.scheme).reproducible(self.reproducible)
    }

    fn gather(&self) -> Gather<3> {
        Gather::new(self.mesh.slab(&self.ranks), self.scheme)
    }

    /// The nodes that the gradient is taken over, and how many come before this rank's own.
    fn gradient_nodes(&self) -> ([usize; 3], usize) {
        let ([x, y, z], margin) = (
            self.mesh.nodes(),
            if self.ranks.size() > 1 { MARGIN } else { 0 },
        );
        (
            [self.ranks.share(x).len() + 2 * margin, y, z],
            margin * y * z,
        )
    }

    /// 1/k of the longest wave. With this unit of length, solving amplifies no mode by much.
    fn unit_length(&self) -> f64 {
        self.mesh.size().into_iter().fold(0.0, f64::max) / TAU
    }

    /// k² and 1/W² are expanded in sin²(kh/2), with errors of order (kh)⁴. The exact ones have a
    /// kink at the Nyquist frequency, which makes the force ring along the axes.
    fn factors(&self, axis: usize) -> impl Iterator<Item = Factors> {
        let (nodes, order) = (self.mesh.nodes()[axis], self.scheme.order() as f64);
        let highest = 2.0 * self.unit_length() / self.mesh.spacing()[axis];
        (0..nodes).map(move |node| {
            let number = node.min(nodes - node) as f64;
            let square = (PI * number / nodes as f64).sin().powi(2);
            Factors {
                wave_squared: highest * highest * square * (1.0 + square / 3.0),
                gain: 1.0 + order * square / 3.0,
            }
        })
    }

    /// The potential is this, times the deposit's unit of mass, times what the solve leaves on the mesh.
    fn unit_potential(&self) -> f64 {
        let ([x, y, z], unit) = (self.mesh.size(), self.unit_length());
        -4.0 * PI * self.gravity_constant * (unit / x) * (unit / y) / z
    }
}

impl<T: Real> MeshGravityPlan<T> {
    /// The transform that a plan would use, and all the bytes that the plan would take.
    pub(super) fn check_sizes(
        settings: &MeshGravity,
        device: &Device,
        bodies: usize,
    ) -> Result<(FftChoice, u64)> {
        settings.check()?;
        let (nodes, directions) = (
            settings.mesh.nodes(),
            [Direction::Forward, Direction::Inverse],
        );
        let blueprint = FftChoice::new::<T>(device, &settings.ranks, nodes, &directions)?;
        let parts = [
            DepositPlan::<T, 3>::bytes_needed(&settings.deposit(), device, bodies)?,
            settings.gather().scratch_bytes::<T>(device, bodies),
            blueprint.bytes::<T>(),
            bytes_of::<Factors>(nodes.into_iter().sum()),
            bytes_of::<T>(blueprint.buffer_len()),
            bytes_of::<[T; 3]>(settings.gradient_nodes().0.into_iter().product()),
        ];
        Ok((blueprint, parts.into_iter().fold(0, u64::saturating_add)))
    }

    /// Refuses unless there is room for `more_bytes` too.
    pub(super) fn new(
        settings: &MeshGravity,
        device: &Device,
        bodies: usize,
        more_bytes: u64,
    ) -> Result<Self> {
        let (blueprint, bytes) = Self::check_sizes(settings, device, bodies)?;
        device.check_memory(bytes.saturating_add(more_bytes))?;
        let mut factors = host_memory::with_capacity(settings.mesh.nodes().into_iter().sum())?;
        factors.extend((0..3).flat_map(|axis| settings.factors(axis)));
        let (ranks, deposit, fft) = (
            &settings.ranks,
            settings.deposit().plan(device, bodies)?,
            blueprint.build()?,
        );
        let slabs = Slabs::new(
            device,
            ranks,
            settings.mesh,
            settings.scheme.order() as f64 / 2.0,
        )?;
        Ok(Self {
            settings: settings.clone(),
            deposit: if slabs.is_some() {
                deposit
            } else {
                deposit.of_masses()
            },
            gather: settings.gather().plan(device, bodies)?,
            factors: device.upload(&factors)?,
            mesh: fft.buffer()?,
            accelerations: Buffer::scratch(
                device,
                settings.gradient_nodes().0.into_iter().product(),
            )?,
            slab: slabs
                .as_ref()
                .map(|_| Slab::new(device, ranks))
                .transpose()?,
            slabs,
            fft,
        })
    }

    /// As [`PowerPlan::fft_on_host`](crate::mesh::power::PowerPlan::fft_on_host). If so,
    /// [`run`](Self::run) waits.
    pub fn fft_on_host(&self) -> bool {
        self.fft.on_host()
    }

    /// Enqueues storing the field of `bodies` at each of them. Massless bodies sample it.
    pub fn run<'a>(
        &mut self,
        bodies: impl Into<PointMasses<'a, T>>,
        field: impl Into<Field<'a, T>>,
    ) -> Result<()> {
        let (device, bodies, field) = (&self.mesh.device().clone(), bodies.into(), field.into());
        field.checked(device, bodies.checked(device)?.positions.len())?;
        match &mut self.slab {
            Some(slab) => slab.weigh(bodies.views().1, self.settings.mesh)?,
            None if bodies.views().1.is_empty() => return Ok(()),
            None => {}
        }
        let mut slabs = self.slabs.take();
        let found = on_slabs(slabs.as_mut(), bodies, field, |bodies, field| {
            self.find_field(device, bodies, field)
        });
        self.slabs = slabs;
        found
    }

    /// From this rank's planes.
    fn find_field(
        &mut self,
        device: &Device,
        bodies: PointMasses<'_, T>,
        field: Field<'_, T>,
    ) -> Result<()> {
        let ((positions, masses), (accelerations, potentials)) = (bodies.views(), field.views());
        self.solve(device, positions, masses)?;

        let (mesh, unit) = (self.settings.mesh, self.settings.unit_potential());
        let (gather, (nodes, before)) = (&mut self.gather, self.settings.gradient_nodes());
        let solution = self.mesh.first(mesh.own_nodes(&self.settings.ranks));
        let per_mass =
            (self.slab.as_ref()).map_or(self.deposit.per_mass(), |slab| slab.per_mass.ptr());
        if let Some(accelerations) = accelerations {
            let differentiate = Differentiate {
                solution: (self.slab.as_mut()).map_or(Ok(solution.ptr()), |slab| {
                    slab.widen(solution, mesh.nodes())
                })?,
                nodes: nodes.map(|nodes| nodes as u64),
                units: mesh.spacing().map(|spacing| -unit / spacing),
                per_mass,
                accelerations: self.accelerations.ptr(),
                faults: device.faults(),
            };
            let blocks = differentiate.blocks();
            // SAFETY: separate buffers of this plan, with an element for each node.
            let launch = || unsafe {
                device.launch_or_cpu(&BUILTIN, blocks, &differentiate, || {
                    let visit = |block| {
                        natively(
                            #[inline(always)]
                            move || differentiate.visit(block),
                        )
                    };
                    (0..blocks as u32).into_par_iter().for_each(visit);
                    Ok(())
                })
            };
            device.stage("mesh gravity/gradient", launch)?;
            if !positions.is_empty() {
                let own = self
                    .accelerations
                    .view()
                    .slice(before..before + solution.len())?;
                gather.run_vector(own, positions, accelerations)?;
            }
        }
        if let Some(potentials) = potentials.filter(|_| !positions.is_empty()) {
            let rescale = Rescale {
                solution: solution.ptr(),
                unit,
                per_mass,
                faults: device.faults(),
            };
            // SAFETY: buffers of this plan, which is borrowed exclusively.
            let launch = || unsafe { device.for_each(&BUILTIN, &rescale) };
            device.stage("mesh gravity/potential", launch)?;
            gather.run(solution, positions, potentials)?;
        }
        Ok(())
    }

    /// Enqueues computing the potential on the mesh, still to be multiplied by its unit.
    fn solve(
        &mut self,
        device: &Device,
        positions: View<'_, [T; 3]>,
        masses: View<'_, T>,
    ) -> Result<()> {
        let (mesh, ranks) = (self.settings.mesh, &self.settings.ranks);
        let ([x, y, z], count, rows) = (
            mesh.nodes(),
            mesh.own_nodes(ranks),
            ranks.share(mesh.nodes()[1]),
        );
        match positions.is_empty() {
            true => self.mesh.clear()?,
            false => (self.deposit).run(positions, Some(masses), self.mesh.first_mut(count))?,
        }
        if let Some(slab) = &self.slab {
            slab.contrast
                .center(self.mesh.first_mut(count), mesh.node_count())?;
        }
        device.stage("mesh gravity/solve", || {
            self.fft.run(Direction::Forward, &mut self.mesh)?;
            let ranges = [0..x, x + rows.start..x + rows.end, x + y..x + y + z / 2 + 1];
            let solve = Solve {
                modes: self.fft.modes(&self.mesh),
                factors: ranges.map(|range| self.factors.ptr().part(range)),
            };
            // SAFETY: buffers of this plan, with a mode for each triple of factors.
            unsafe { device.for_each(&BUILTIN, &solve)? };
            self.fft.run(Direction::Inverse, &mut self.mesh)
        })
    }
}

impl<T: Real> fmt::Debug for MeshGravityPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = self.mesh.device();
        write!(
            formatter,
            "MeshGravityPlan({:?} on {device})",
            self.settings
        )
    }
}
