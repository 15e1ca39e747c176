//! Fixed bonds and angles: their clusters, and the loops that keep them.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::md::constraints::{Cluster, Constrain, ConstraintVirial, MAX_MEMBERS};
use corpuscle_kernels::md::links::EnergyAndVirial;
use corpuscle_kernels::md::moves::Kick;
use glam::DVec3;

use super::atom_set::{AtomSet, Vectors};
use super::watch::{Added, Watch, failed};
use super::{Angle, Atoms, Bond, Topology};
use crate::device::BUILTIN;
use crate::{Real, Result, Shares};

/// An atom's fixed bonds: the other atom and the length of each, and any fixed angle between two.
#[derive(Default)]
struct Star {
    arms: Vec<(u64, f64)>,
    angle: Option<f64>,
}

/// A fixed bond from the center of its star, or a fixed angle with its vertex in the middle.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Fixed<const N: usize> {
    members: [u64; N],
    size: f64,
}

/// The stars whose center this rank holds. Collective.
fn stars(topology: &Topology, shares: &Shares) -> Result<BTreeMap<u64, Star>> {
    let fixed = topology
        .bonds
        .iter()
        .filter_map(|&(pair, bond)| match bond {
            Bond::Fixed(length) => Some((pair, length)),
            _ => None,
        });
    let ends = Vec::from_iter(fixed.clone().flat_map(|(pair, _)| pair));
    let counts = shares.count(ends.clone())?;
    let (counts, mut arms) = (shares.fetch(&ends, |atom| counts[atom])?, Vec::new());
    for ((pair, size), counts) in fixed.zip(counts.as_chunks::<2>().0) {
        let center = usize::from(counts[1] > 1);
        let problem = if !(size > 0.0 && size.is_finite()) {
            "needs a positive length"
        } else if counts[1 - center] > 1 {
            "has other fixed bonds at both ends"
        } else if counts[center] as usize >= MAX_MEMBERS {
            "is one of more than four at an atom"
        } else {
            arms.push(Fixed {
                members: [pair[center], pair[1 - center]],
                size,
            });
            continue;
        };
        return Err(failed("fixed bond", &pair, problem));
    }
    let mut stars = BTreeMap::<u64, Star>::new();
    for Fixed {
        members: [center, other],
        size,
    } in shares.deal(arms, |arm| arm.members[0])?
    {
        stars.entry(center).or_default().arms.push((other, size));
    }
    let angles = topology
        .angles
        .iter()
        .filter_map(|&(members, angle)| match angle {
            Angle::Fixed(size) => Some(Fixed { members, size }),
            _ => None,
        });
    for Fixed {
        members,
        size: angle,
    } in shares.deal(angles.collect(), |angle| angle.members[1])?
    {
        let [a, center, b] = members;
        let is_between = |star: &&mut Star| matches!(star.arms[..], [(x, _), (y, _)] if [x, y] == [a, b] || [x, y] == [b, a]);
        match stars.get_mut(&center).filter(is_between) {
            Some(star) if angle > 0.0 && angle < 0.99 * PI => star.angle = Some(angle),
            Some(_) => return Err(failed("fixed angle", &members, "must be bent")),
            None => {
                return Err(failed(
                    "fixed angle",
                    &members,
                    "must be between an atom's only two fixed bonds",
                ));
            }
        }
    }
    Ok(stars)
}

/// The clusters of one size.
trait Clusters<T: Real>: Send {
    fn constrain(
        &self,
        atoms: &mut AtomSet<T>,
        read: (Vectors<T>, Vectors<T>),
        changes: Vectors<T>,
        drift: (T, [T; 3]),
    ) -> Result<()>;

    fn measure(&self, atoms: &mut AtomSet<T>, accelerations: Vectors<T>)
    -> Result<EnergyAndVirial>;
}

impl<T: Real, const N: usize> Clusters<T> for Added<Cluster<T>, N> {
    fn constrain(
        &self,
        atoms: &mut AtomSet<T>,
        read: (Vectors<T>, Vectors<T>),
        changes: Vectors<T>,
        (time, stretch): (T, [T; 3]),
    ) -> Result<()> {
        let kernel = Constrain::<T, N> {
            step: atoms.step,
            time,
            stretch,
        };
        atoms.set.link_loop(
            &BUILTIN,
            self.links,
            kernel,
            (self.coefficients, self.reports, changes),
            read,
        )
    }

    fn measure(
        &self,
        atoms: &mut AtomSet<T>,
        accelerations: Vectors<T>,
    ) -> Result<EnergyAndVirial> {
        let (kernel, read) = (
            ConstraintVirial::<T, N>(PhantomData),
            (atoms.velocities, accelerations),
        );
        atoms.set.link_loop(
            &BUILTIN,
            self.links,
            kernel,
            (self.coefficients, atoms.link_sums),
            read,
        )?;
        atoms.set.get(atoms.link_sums)
    }
}

pub(super) struct Constraints<T: Real> {
    lists: Vec<Box<dyn Clusters<T>>>,
    /// How many distances are fixed.
    pub count: usize,
}

impl<T: Real> Constraints<T> {
    #[inline(never)]
    pub fn new(
        on_device: &mut AtomSet<T>,
        watch: &mut Watch,
        topology: &Topology,
        atoms: &Atoms<T>,
    ) -> Result<Self> {
        let (mut own, mut clusters) = (
            Self {
                lists: Vec::new(),
                count: 0,
            },
            Vec::new(),
        );
        let shares = &on_device.shares;
        let stars = stars(topology, shares)?;
        let members_of = |center: u64, arms: &[(u64, f64)]| {
            Vec::from_iter([center].into_iter().chain(arms.iter().map(|arm| arm.0)))
        };
        let members = Vec::from_iter(
            stars
                .iter()
                .flat_map(|(&center, star)| members_of(center, &star.arms)),
        );
        let mut types = &shares.fetch(&members, |atom| atoms.types[atom])?[..];
        for (center, Star { arms, angle }) in stars {
            let members = members_of(center, &arms);
            let kinds = types
                .split_off(..members.len())
                .into_iter()
                .flatten()
                .map(|&kind| kind as usize);
            match kinds
                .clone()
                .map(|kind| atoms.mobility(kind))
                .sum::<DVec3>()
                / members.len() as f64
            {
                DVec3::ZERO => continue,
                DVec3::ONE => own.count += arms.len() + usize::from(angle.is_some()),
                _ => {
                    return Err(failed(
                        "constraint",
                        &members,
                        "needs them all free, or all frozen",
                    ));
                }
            }
            let mut cluster = Cluster::zeroed();
            for (slot, kind) in cluster.inverse_masses.iter_mut().zip(kinds) {
                *slot = T::from_f64(atoms.masses[kind].recip());
            }
            let across = angle.map(|angle| {
                arms[0].1.powi(2) + arms[1].1.powi(2) - 2.0 * arms[0].1 * arms[1].1 * angle.cos()
            });
            for (slot, squared) in cluster
                .lengths_squared
                .iter_mut()
                .zip(arms.iter().map(|arm| arm.1.powi(2)).chain(across))
            {
                *slot = T::from_f64(squared);
            }
            clusters.push((members, cluster));
        }
        own.count = Shares::new(shares.ranks(), own.count)?.total();
        own.add::<2>(on_device, watch, &clusters)?;
        own.add::<3>(on_device, watch, &clusters)?;
        own.add::<4>(on_device, watch, &clusters)?;
        own.add::<5>(on_device, watch, &clusters)?;
        Ok(own)
    }

    fn add<const N: usize>(
        &mut self,
        atoms: &mut AtomSet<T>,
        watch: &mut Watch,
        all: &[(Vec<u64>, Cluster<T>)],
    ) -> Result<()> {
        let own = Vec::from_iter(
            all.iter()
                .filter_map(|(members, cluster)| Some((members[..].try_into().ok()?, *cluster))),
        );
        if let Some(added) = watch.add::<T, _, N>(atoms, "constraint", own)? {
            self.lists.push(Box::new(added));
        }
        Ok(())
    }

    /// Enqueues changing `velocities`, so that the lengths are right after a drift for `time` with this `strain`.
    pub fn prepare_drift(
        &self,
        atoms: &mut AtomSet<T>,
        velocities: Vectors<T>,
        time: T,
        strain: [T; 3],
    ) -> Result<()> {
        if self.count == 0 {
            return Ok(());
        }
        let (read, changes) = (
            (velocities, atoms.residuals()?),
            atoms.vectors("change by constraints")?,
        );
        for list in &self.lists {
            list.constrain(
                atoms,
                read,
                changes,
                (time, strain.map(|strain| T::ONE + strain)),
            )?;
        }
        atoms.kick(
            velocities,
            changes,
            Kick {
                opening: T::ONE,
                clears: 1,
                ..Kick::zeroed()
            },
        )
    }

    /// Enqueues taking from velocities or accelerations the part that would change a length.
    pub fn project(&self, atoms: &mut AtomSet<T>, column: Vectors<T>) -> Result<()> {
        self.prepare_drift(atoms, column, T::ZERO, [T::ZERO; 3])
    }

    /// The virial of each size of cluster, given the `accelerations` by all other forces. Waits.
    pub fn virials(
        &self,
        atoms: &mut AtomSet<T>,
        accelerations: Vectors<T>,
    ) -> Result<Vec<EnergyAndVirial>> {
        self.lists
            .iter()
            .map(|list| list.measure(atoms, accelerations))
            .collect()
    }
}
