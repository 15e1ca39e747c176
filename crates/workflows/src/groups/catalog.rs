//! The sums over each group's members, and the file that lists them.

use std::path::Path;

use corpuscle::{Domain, Ranks};
use corpuscle_io::map::Attribute;
use corpuscle_io::snapshot::{Header, Particles};
use corpuscle_io::{catalog, csv};
use glam::DVec3;
use rayon::prelude::*;

use super::Catalog;
use crate::frame::Frame;
use crate::outputs::has_extension;
use crate::units;

/// The sphere that finds a group's core keeps this share of its particles in each round, until it has
/// so few.
const KEPT_SHARE: f64 = 0.8;
const CORE_MEMBERS: usize = 10;

/// A row of a [`Catalog`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Group {
    /// The number of its particles.
    pub members: usize,
    /// Their mass.
    pub mass: f64,
    /// Their center of mass, within the box.
    pub center: [f64; 3],
    /// Its velocity, in the file's convention.
    pub velocity: [f64; 3],
    /// The densest place, by shrinking spheres.
    pub core: [f64; 3],
    /// The mass of all types in the sphere around the core that has the catalog's density.
    pub m200: f64,
    /// That sphere's radius.
    pub r200: f64,
}

/// A group's label, and a particle's mass, position and velocity.
type Member = [f64; 8];

/// Each group's members go to one rank, in the order of the file. All ranks get all rows.
pub fn summarize(
    ranks: &Ranks,
    particles: &Particles,
    labels: &[i32],
    groups: usize,
    domain: Domain,
) -> crate::Result<Vec<Group>> {
    if ranks.size() == 1 {
        return Ok(summarize_own(particles, labels, groups, domain));
    }
    // The groups descend in size, so dealing them out in turn shares the members evenly.
    let (size, mut outgoing) = (ranks.size(), vec![Vec::<Member>::new(); ranks.size()]);
    for (row, &label) in labels.iter().enumerate().filter(|(_, label)| **label >= 0) {
        let ([x, y, z], [vx, vy, vz]) = (particles.positions[row], particles.velocities[row]);
        outgoing[label as usize % size].push([
            (label as usize / size) as f64,
            particles.masses[row],
            x,
            y,
            z,
            vx,
            vy,
            vz,
        ]);
    }
    let counts = Vec::from_iter(outgoing.iter().map(Vec::len));
    let (members, _) =
        ranks.redistribute(&Vec::from_iter(outgoing.into_iter().flatten()), &counts)?;
    let (mut own, mut labels) = (Particles::default(), Vec::new());
    for [label, mass, x, y, z, vx, vy, vz] in members {
        labels.push(label as i32);
        own.masses.push(mass);
        own.positions.push([x, y, z]);
        own.velocities.push([vx, vy, vz]);
    }
    let (each, mut rows) = (
        groups.div_ceil(size),
        summarize_own(
            &own,
            &labels,
            (groups + size - 1 - ranks.rank()) / size,
            domain,
        ),
    );
    rows.resize(each, Group::default());
    let as_numbers = |row: Group| {
        [
            [row.members as f64, row.mass, 0.0],
            row.center,
            row.velocity,
            row.core,
        ]
    };
    let all = ranks.all_gather(&Vec::from_iter(rows.into_iter().map(as_numbers)))?;
    let row = |label: usize| {
        let [[members, mass, _], center, velocity, core] = all[label % size * each + label / size];
        Group {
            members: members as usize,
            mass,
            center,
            velocity,
            core,
            ..Group::default()
        }
    };
    Ok((0..groups).map(row).collect())
}

fn summarize_own(
    particles: &Particles,
    labels: &[i32],
    groups: usize,
    domain: Domain,
) -> Vec<Group> {
    let mut members = vec![Vec::new(); groups];
    for (index, &label) in (0_u32..).zip(labels).filter(|(_, label)| **label >= 0) {
        members[label as usize].push(index);
    }
    members
        .par_iter()
        .map(|members| summarize_one(particles, members, domain))
        .collect()
}

fn summarize_one(particles: &Particles, members: &[u32], domain: Domain) -> Group {
    let rows = || members.iter().map(|&index| index as usize);
    let mass: f64 = rows().map(|row| particles.masses[row]).sum();
    // Massless members count equally.
    let weight = |row: usize| {
        if mass > 0.0 {
            particles.masses[row]
        } else {
            1.0
        }
    };
    let mean = |terms: &[(DVec3, f64)]| {
        let (sum, weights) = terms
            .iter()
            .fold((DVec3::ZERO, 0.0), |(sum, all), &(term, weight)| {
                (sum + term * weight, all + weight)
            });
        (weights > 0.0).then(|| sum / weights)
    };
    let velocity = mean(&Vec::from_iter(
        rows().map(|row| (particles.velocities[row].into(), weight(row))),
    ));

    // The images nearest to one member, and then those nearest to their center.
    let (mut center, mut points) = (
        DVec3::from(particles.positions[members[0] as usize]),
        Vec::new(),
    );
    for _ in 0..2 {
        let frame = Frame::new(domain, center);
        points = rows()
            .map(|row| (frame.to_local(particles.positions[row]), weight(row)))
            .collect();
        let offset = mean(&points).unwrap_or_default();
        points.iter_mut().for_each(|point| point.0 -= offset);
        center += offset;
    }
    let mut core = DVec3::ZERO;
    while points.len() > CORE_MEMBERS {
        let kept = (KEPT_SHARE * points.len() as f64) as usize;
        points.select_nth_unstable_by(kept, |a, b| {
            a.0.distance_squared(core)
                .total_cmp(&b.0.distance_squared(core))
        });
        points.truncate(kept);
        core = mean(&points).unwrap_or(core);
    }
    let into_box = Frame::of_box(domain);
    Group {
        members: members.len(),
        mass,
        center: into_box.wrapped(center.into()).into(),
        velocity: velocity.unwrap_or_default().into(),
        core: into_box.wrapped((center + core).into()).into(),
        ..Group::default()
    }
}

impl Catalog {
    pub(super) fn write(
        &self,
        path: &Path,
        header: &Header,
        has_velocities: bool,
    ) -> corpuscle_io::Result<()> {
        let mut columns = Vec::new();
        let mut add = |name, value: &dyn Fn(&Group) -> f64| {
            columns.push((name, Vec::from_iter(self.rows.iter().map(value))))
        };
        add("members", &|group| group.members as f64);
        add("mass", &|group| group.mass);
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            add(name, &|group| group.center[axis]);
        }
        for (axis, name) in ["vx", "vy", "vz"]
            .into_iter()
            .enumerate()
            .filter(|_| has_velocities)
        {
            add(name, &|group| group.velocity[axis]);
        }
        if self.sphere_density.is_some() {
            add("m200", &|group| group.m200);
            add("r200", &|group| group.r200);
        }
        for (axis, name) in ["core_x", "core_y", "core_z"].into_iter().enumerate() {
            add(name, &|group| group.core[axis]);
        }
        let columns = Vec::from_iter(columns.iter().map(|(name, values)| (*name, &values[..])));
        if has_extension(path, &["csv"]) {
            return csv::write(path, &columns);
        }
        let members = Vec::from_iter(self.rows.iter().map(|group| group.members as u64));
        catalog::write_hdf5(
            path,
            &[("members", &members)],
            &columns[1..],
            &self.attributes(header),
        )
    }

    /// All that it takes to convert the columns to physical units.
    fn attributes(&self, header: &Header) -> Vec<(&'static str, Attribute)> {
        let cosmology = header.cosmology;
        let numbers = [
            ("linking_distance", Some(self.linking_distance)),
            ("sphere_density", self.sphere_density),
            ("omega_matter", cosmology.and_then(|own| own.omega_matter)),
            ("omega_lambda", cosmology.and_then(|own| own.omega_lambda)),
        ];
        (numbers.into_iter())
            .filter_map(|(name, number)| Some((name, Attribute::Number(number?))))
            .chain(
                header
                    .box_size
                    .map(|sides| ("box", Attribute::Numbers(sides.into()))),
            )
            .chain(
                self.sphere_reference
                    .map(|name| ("sphere_reference", Attribute::Text(name.into()))),
            )
            .chain(units::attributes(header))
            .collect()
    }
}
