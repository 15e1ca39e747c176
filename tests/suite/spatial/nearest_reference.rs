//! Nearest neighbors by brute force in `f64`, and the comparison of a search with them.

use corpuscle::nearest::Found;
use corpuscle::projection::SphKernel;
use corpuscle::{Buffer, Device, Domain, Nearest, Real, Result};
use glam::DVec3;
use rayon::prelude::*;

use crate::gravity::reference::{tolerance, wide};
use crate::gravity::shapes::{narrow, sample};
use crate::imaging::projection_reference::density;

/// A search, with its coordinates as `T` holds them.
pub struct Case<T> {
    name: String,
    domain: Domain,
    pub positions: Vec<[T; 3]>,
    /// The particles themselves, if none.
    queries: Option<Vec<[T; 3]>>,
    /// At most so many queries are checked.
    samples: usize,
}

fn narrow_all<T: Real>(points: &[DVec3]) -> Vec<[T; 3]> {
    points.iter().copied().map(narrow).collect()
}

impl<T: Real> Case<T> {
    pub fn new(name: impl ToString, points: &[DVec3]) -> Self {
        Self {
            name: name.to_string(),
            domain: Domain::open(),
            positions: narrow_all(points),
            queries: None,
            samples: usize::MAX,
        }
    }

    pub fn domain(self, domain: Domain) -> Self {
        Self { domain, ..self }
    }

    pub fn queries(self, points: &[DVec3]) -> Self {
        let queries = Some(narrow_all(points));
        Self { queries, ..self }
    }

    pub fn samples(self, samples: usize) -> Self {
        Self { samples, ..self }
    }

    fn query_points(&self) -> &[[T; 3]] {
        self.queries.as_ref().unwrap_or(&self.positions)
    }

    fn periodic_sides(&self) -> impl Iterator<Item = (usize, f64)> {
        let (vectors, periodic) = (self.domain.vectors(), self.domain.periodic());
        (0..3)
            .filter(move |&axis| periodic[axis])
            .map(move |axis| (axis, vectors[axis][axis]))
    }

    /// From a query to the nearest image of any particle.
    fn distance_from(&self, query: usize) -> impl Fn(usize) -> f64 {
        let here = wide(self.query_points()[query]);
        let sides = Vec::from_iter(self.periodic_sides());
        move |particle| {
            let mut apart = wide(self.positions[particle]) - here;
            for &(axis, side) in &sides {
                let unit = DVec3::AXES[axis];
                apart -= side * (apart.dot(unit) / side).round() * unit;
            }
            apart.length()
        }
    }

    /// Ascending.
    fn nearest_distances(&self, query: usize, k: usize) -> Vec<f64> {
        let mut nearest = vec![f64::INFINITY; k];
        for distance in (0..self.positions.len()).map(self.distance_from(query)) {
            if distance < nearest[k - 1] {
                nearest.pop();
                nearest.insert(nearest.partition_point(|&near| near <= distance), distance);
            }
        }
        assert!(nearest[k - 1].is_finite(), "{}", self.name);
        nearest
    }

    /// Whether a distance is the true one but for rounding, which in open space is relative to it.
    /// Wrapping into a box also rounds at the size of the box, and in `f64` of the coordinates.
    fn within_rounding(&self) -> impl Fn(f64, f64) -> bool {
        let epsilon = match size_of::<T>() {
            4 => f64::from(f32::EPSILON),
            _ => f64::EPSILON,
        };
        let wrapping = self.periodic_sides().map(|(axis, side)| {
            let points = self.positions.iter().chain(self.query_points());
            let farthest = points.fold(0.0, |most, at| at[axis].to_f64().abs().max(most));
            epsilon * (side + self.domain.origin()[axis].abs()) + f64::EPSILON * farthest
        });
        let wrapping: f64 = wrapping.sum();
        move |found, exact| (found - exact).abs() <= 4.0 * epsilon * exact + 2.0 * wrapping
    }

    fn exact_density(&self, query: usize, support: f64, masses: &[T], kernel: SphKernel) -> f64 {
        let distance = self.distance_from(query);
        let weight = |particle| density(kernel, distance(particle) / support);
        let terms = masses.iter().enumerate();
        let sum: f64 = terms.map(|(at, mass)| mass.to_f64() * weight(at)).sum();
        sum / support.powi(3)
    }

    /// For `each` results a query, filled with a value that no result has.
    fn stale(&self, device: &Device, each: usize) -> Result<Buffer<T>> {
        device.upload(&vec![-T::ONE; self.query_points().len() * each])
    }

    fn run(&self, device: &Device, nearest: Nearest, found: Found<T>) -> Result<()> {
        let mut plan = (nearest.domain(self.domain)).plan::<T>(device, self.positions.len())?;
        let positions = device.upload(&self.positions)?;
        match &self.queries {
            Some(queries) => {
                plan.run_at(positions.view(), device.upload(queries)?.view(), found)?
            }
            None => plan.run(positions.view(), found)?,
        }
        assert!(positions.to_vec()? == self.positions, "the input moved");
        Ok(())
    }

    pub fn densities(&self, device: &Device, nearest: Nearest, masses: &[T]) -> Result<Vec<T>> {
        let (masses, mut densities) = (device.upload(masses)?, self.stale(device, 1)?);
        let found = Found::new().densities(masses.view(), densities.view_mut());
        self.run(device, nearest, found)?;
        densities.to_vec()
    }

    /// Searches for all outputs at once.
    pub fn check(&self, device: &Device, k: usize) -> Result<()> {
        let (mut distances, mut lengths) = (self.stale(device, k)?, self.stale(device, 1)?);
        let mut indices = device.upload(&vec![u32::MAX; distances.len()])?;
        let found = Found::new()
            .distances(distances.view_mut())
            .indices(indices.view_mut())
            .smoothing_lengths(lengths.view_mut());
        self.run(device, Nearest::new(k), found)?;
        let distances = distances.to_vec()?;
        self.assert_neighbors(k, &distances, &indices.to_vec()?);
        let farthest = distances.chunks(k).map(|row| row[k - 1]);
        assert!(farthest.eq(lengths.to_vec()?), "{}, k = {k}", self.name);
        Ok(())
    }

    /// Searches for the smoothing lengths alone.
    pub fn check_lengths(&self, device: &Device, k: usize) -> Result<()> {
        let mut lengths = self.stale(device, 1)?;
        let found = Found::new().smoothing_lengths(lengths.view_mut());
        self.run(device, Nearest::new(k), found)?;
        self.assert_lengths(k, &lengths.to_vec()?);
        Ok(())
    }

    fn for_sampled_queries(&self, k: usize, check: impl Fn(usize, &[f64], &str) + Sync) {
        let queries = sample(self.query_points().len(), self.samples);
        queries.into_par_iter().for_each(|query| {
            let case = format!("{} in {}, k = {k}, query {query}", self.name, T::NAME);
            check(query, &self.nearest_distances(query, k), &case);
        });
    }

    pub fn assert_lengths(&self, k: usize, lengths: &[T]) {
        assert_eq!(lengths.len(), self.query_points().len());
        let close = self.within_rounding();
        self.for_sampled_queries(k, |query, exact, case| {
            let (found, exact) = (lengths[query].to_f64(), exact[k - 1]);
            assert!(close(found, exact), "{case}: {found:e}, not {exact:e}");
        });
    }

    pub fn assert_densities(&self, k: usize, kernel: SphKernel, masses: &[T], densities: &[T]) {
        assert_eq!(densities.len(), self.query_points().len());
        self.for_sampled_queries(k, |query, distances, case| {
            let exact = self.exact_density(query, distances[k - 1], masses, kernel);
            let error = (densities[query].to_f64() / exact - 1.0).abs();
            assert!(
                error < 10.0 * tolerance::<T>(),
                "{case}, {kernel:?}: {error:e}"
            );
        });
    }

    pub fn assert_neighbors(&self, k: usize, distances: &[T], indices: &[u32]) {
        let total = self.query_points().len() * k;
        assert_eq!((distances.len(), indices.len()), (total, total));
        let close = self.within_rounding();
        self.for_sampled_queries(k, |query, exact, case| {
            let (distances, indices) = (&distances[query * k..][..k], &indices[query * k..][..k]);
            assert!(distances.is_sorted(), "{case}: {distances:?}");
            for (rank, &exact) in exact.iter().enumerate() {
                let (stated, index) = (distances[rank].to_f64(), indices[rank] as usize);
                assert!(index < self.positions.len(), "{case}: {indices:?}");
                let actual = self.distance_from(query)(index);
                assert!(
                    close(stated, exact) && close(stated, actual),
                    "{case}: neighbor {rank} is at {exact:e}, not {stated:e} or {actual:e}"
                );
            }
            let mut sorted = indices.to_vec();
            sorted.sort_unstable();
            assert!(sorted.is_sorted_by(|a, b| a < b), "{case}: {indices:?}");
        });
    }
}
