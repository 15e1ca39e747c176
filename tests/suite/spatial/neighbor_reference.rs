//! Pairs by brute force over images in `f64`, and the comparison of lists and loops with them.

use std::collections::BTreeMap;

use bytemuck::Zeroable;
use corpuscle::neighbors::{NeighborLists, Strategy};
use corpuscle::particles::{Column, NeighborSearch};
use corpuscle::{Device, Domain, Module, Neighbors, ParticleSet, Real, Result};
use example_kernels::probes::{Signature, signature};
use glam::{DMat3, DVec3};

pub static KERNELS: Module = corpuscle::include_module!(example_kernels::EXPORTS);

pub const STRATEGIES: [Strategy; 3] = [Strategy::AllPairs, Strategy::Cells, Strategy::Verlet];

/// The particle, its neighbor, and the neighbor's shift.
pub type Key = (usize, usize, [i32; 3]);

#[derive(Clone)]
pub struct Case {
    pub domain: Domain,
    pub positions: Vec<[f64; 3]>,
    /// But for `with_self`.
    pub settings: Neighbors,
    pub with_self: bool,
    pub cutoffs: Option<Vec<f64>>,
    pub exclusions: Vec<[u64; 2]>,
}

pub struct Near {
    pub separation: DVec3,
    /// The distance less the pair's cutoff.
    pub excess: f64,
}

fn narrow<T: Real>(values: &[f64]) -> Vec<T> {
    values.iter().copied().map(T::from_f64).collect()
}

impl Case {
    pub fn new(domain: Domain, positions: impl Into<Vec<[f64; 3]>>, cutoff: f64) -> Self {
        Self {
            domain,
            positions: positions.into(),
            settings: Neighbors::within(cutoff),
            with_self: false,
            cutoffs: None,
            exclusions: Vec::new(),
        }
    }

    pub fn coordinates<T: Real, const D: usize>(&self) -> Vec<[T; D]> {
        let narrow = |position: &[f64; 3]| std::array::from_fn(|axis| T::from_f64(position[axis]));
        self.positions.iter().map(narrow).collect()
    }

    /// The case as `T` holds it.
    pub fn rounded<T: Real>(&self) -> Self {
        let mut case = self.clone();
        let cutoffs = case.cutoffs.iter_mut().flatten();
        for value in case.positions.as_flattened_mut().iter_mut().chain(cutoffs) {
            *value = T::from_f64(*value).to_f64();
        }
        case
    }

    fn periods(&self) -> [DVec3; 3] {
        let (vectors, periodic) = (self.domain.vectors(), self.domain.periodic());
        [0, 1, 2].map(|axis| DVec3::from(vectors[axis]) * f64::from(periodic[axis]))
    }

    /// Both ends of every pair that is less than `slack` beyond its cutoff.
    pub fn pairs(&self, slack: f64) -> BTreeMap<Key, Near> {
        let ([a, b, c], periodic) = (self.periods(), self.domain.periodic());
        let cell = DMat3::from_cols(a, b, c);
        let open = DMat3::from_diagonal(periodic.map(|yes| f64::from(!yes)).into());
        let inverse_metric = (cell.transpose() * cell + open).inverse();
        let to_fractions = inverse_metric * cell.transpose();
        let cutoff = |index: usize| {
            self.cutoffs
                .as_ref()
                .map_or(self.settings.cutoff(), |all| all[index])
        };
        let (mut pairs, count) = (BTreeMap::new(), self.positions.len());
        for (i, j) in (0..count).flat_map(|i| (0..count).map(move |j| (i, j))) {
            let apart = DVec3::from(self.positions[j]) - DVec3::from(self.positions[i]);
            let range = cutoff(i).max(cutoff(j));
            if periodic == [false; 3] && apart.abs().max_element() > range + slack {
                continue;
            }
            let middle = to_fractions * -apart;
            let turns = |axis: usize| {
                let most = (range + slack) * inverse_metric.col(axis)[axis].sqrt() + 1e-6;
                match periodic[axis] {
                    true => {
                        (middle[axis] - most).ceil() as i32..=(middle[axis] + most).floor() as i32
                    }
                    false => 0..=0,
                }
            };
            for x in turns(0) {
                for shift in turns(1).flat_map(|y| turns(2).map(move |z| [x, y, z])) {
                    let separation = apart + cell * DVec3::from(shift.map(f64::from));
                    let excess = separation.length() - range;
                    if excess < slack && (self.with_self || i != j || shift != [0; 3]) {
                        pairs.insert((i, j, shift), Near { separation, excess });
                    }
                }
            }
        }
        let excluded = |i: usize, j: usize| self.exclusions.contains(&[i as u64, j as u64]);
        pairs.retain(|&(i, j, _), _| !excluded(i, j) && !excluded(j, i));
        pairs
    }

    /// How far rounding can move a distance that is taken in a precision of `epsilon` inside the box.
    fn rounding(&self, epsilon: f64) -> f64 {
        let farthest = self
            .positions
            .as_flattened()
            .iter()
            .fold(0.0, |most, x| x.abs().max(most));
        let size: f64 = self.periods().iter().map(|vector| vector.length()).sum();
        let reach = self.settings.cutoff().min(farthest + size);
        8.0 * (epsilon * (size + DVec3::from(self.domain.origin()).length() + reach)
            + f64::EPSILON * farthest)
    }

    /// Compares full lists with brute force, and returns their pairs.
    #[track_caller]
    pub fn assert_full<T: Real>(&self, lists: &NeighborLists<T>) -> Vec<Key> {
        let slack = self.rounding(f64::EPSILON);
        let (mut expected, found) = (self.rounded::<T>().pairs(slack), keys(lists));
        assert_eq!(lists.offsets.len(), self.positions.len() + 1);
        assert_eq!(lists.distances.len(), found.len());
        for (key, distance) in found.iter().zip(&lists.distances) {
            let Some(near) = expected.remove(key) else {
                panic!("{key:?} is no pair, or is listed twice: {self:?}");
            };
            let error = (distance.to_f64() - near.separation.length()).abs();
            assert!(
                error <= slack + epsilon::<T>() * distance.to_f64(),
                "{key:?}: {self:?}"
            );
        }
        let missed = expected.iter().find(|(_, near)| near.excess < -slack);
        assert_eq!(
            missed.map(|(key, _)| key),
            None,
            "missed in {}: {self:?}",
            T::NAME
        );
        sorted(found)
    }

    /// Checks the full lists, the half lists and the count, and returns that.
    pub fn check_lists<T: Real, const D: usize>(&self, device: &Device) -> Result<u64> {
        let (positions, settings) = (
            device.upload(&self.coordinates::<T, D>())?,
            self.settings.with_self(self.with_self),
        );
        let mut full = settings
            .full_lists()
            .shifts(true)
            .distances(true)
            .plan(device, self.domain)?;
        let mut half = settings
            .half_lists()
            .shifts(true)
            .plan(device, self.domain)?;
        for plan in [&mut full, &mut half] {
            if let Some(cutoffs) = &self.cutoffs {
                plan.use_cutoffs(device.upload(&narrow::<T>(cutoffs))?.view())?;
            }
            plan.exclude(&self.exclusions)?;
            plan.update(positions.view())?;
        }
        let count = full.count_pairs(positions.view())?;
        let (full, half) = (self.assert_full(&full.to_host()?), keys(&half.to_host()?));
        assert_eq!(count, half.len() as u64);
        assert!(
            half.iter()
                .all(|&(i, j, shift)| (i, [0; 3]) <= (j, shift) || i < j)
        );
        let mirrored = half
            .iter()
            .map(|&(i, j, shift)| (j, i, shift.map(|turns| -turns)));
        let mirrored = mirrored.filter(|&(i, j, shift)| i != j || shift != [0; 3]);
        assert!(
            sorted(mirrored.chain(half.iter().copied()).collect()) == full,
            "{self:?}"
        );
        Ok(count)
    }

    /// Checks a pair kernel, on each particle that has no pair within rounding of the cutoff.
    /// Returns how many those are.
    pub fn check_loop<T: Real>(&self, device: &Device, strategies: &[Strategy]) -> Result<usize> {
        self.check_loop_on(ParticleSet::<T>::new(device, self.domain)?, strategies)
    }

    /// As `check_loop`, on an empty set in the case's box.
    pub fn check_loop_on<T: Real>(
        &self,
        mut set: ParticleSet<T>,
        strategies: &[Strategy],
    ) -> Result<usize> {
        let expected = self.expected_sums::<T>();
        let (sums, cutoffs) = (set.add_column("sums")?, set.add_column("cutoffs")?);
        set.add(&self.coordinates())?;
        for &strategy in strategies {
            let search =
                set.neighbors(self.settings.with_self(self.with_self).strategy(strategy))?;
            if let Some(values) = &self.cutoffs {
                set.write(cutoffs, &narrow(values))?;
                set.use_cutoffs(search, cutoffs)?;
            }
            set.exclude(search, &self.exclusions)?;
            self.assert_sums(&mut set, search, sums, &expected)?;
        }
        Ok(expected.iter().flatten().count())
    }

    /// Each particle's sum of signatures, or `None` if it has a pair within rounding of the cutoff.
    pub fn expected_sums<T: Real>(&self) -> Vec<Option<[f64; 5]>> {
        let slack = self.rounding(epsilon::<T>());
        let mut expected = vec![Some([0.0; 5]); self.positions.len()];
        for ((i, j, _), near) in self.rounded::<T>().pairs(slack) {
            let terms = signature(j as u64, near.separation.into());
            let add = |sum: [f64; 5]| std::array::from_fn(|part| sum[part] + terms[part]);
            expected[i] = expected[i].filter(|_| near.excess < -slack).map(add);
        }
        expected
    }

    /// Sums the signatures over `search` into the column `sums`, and compares them.
    pub fn assert_sums<T: Real>(
        &self,
        set: &mut ParticleSet<T>,
        search: NeighborSearch,
        sums: Column<[f64; 5]>,
        expected: &[Option<[f64; 5]>],
    ) -> Result<()> {
        let slack = self.rounding(epsilon::<T>());
        set.write(sums, &vec![[-1.0; 5]; expected.len()])?;
        set.pair_loop(&KERNELS, search, Signature::<T>::zeroed(), sums, set.ids())?;
        for (index, (found, expected)) in set.to_vec(sums)?.iter().zip(expected).enumerate() {
            let Some(expected) = expected else { continue };
            let close = |part: usize| (found[part] - expected[part]).abs() <= slack * found[0];
            assert!(
                found[..2] == expected[..2] && (2..5).all(close),
                "particle {index} has {found:?}, not {expected:?}, by {search:?} in {}: {self:?}",
                T::NAME
            );
        }
        Ok(())
    }

    /// Checks the lists, and a loop under each strategy. Returns the number of pairs.
    pub fn check<T: Real>(&self, device: &Device) -> Result<u64> {
        let compared = self.check_loop::<T>(device, &STRATEGIES)?;
        assert!(
            2 * compared >= self.positions.len(),
            "too many pairs at the cutoff: {self:?}"
        );
        self.check_lists::<T, 3>(device)
    }
}

impl std::fmt::Debug for Case {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (
            count,
            Self {
                domain, settings, ..
            },
        ) = (self.positions.len(), self);
        write!(
            formatter,
            "{count} particles in {domain:?} with {settings:?}"
        )
    }
}

fn epsilon<T>() -> f64 {
    if size_of::<T>() == 4 {
        f32::EPSILON.into()
    } else {
        f64::EPSILON
    }
}

fn sorted(mut keys: Vec<Key>) -> Vec<Key> {
    keys.sort_unstable();
    keys
}

fn keys<T>(lists: &NeighborLists<T>) -> Vec<Key> {
    assert_eq!(lists.offsets.last(), Some(&(lists.indices.len() as u64)));
    let key = |i, entry: u64| {
        (
            i,
            lists.indices[entry as usize] as usize,
            lists.shifts[entry as usize],
        )
    };
    let rows = lists.offsets.windows(2).enumerate();
    rows.flat_map(|(i, ends)| (ends[0]..ends[1]).map(move |entry| key(i, entry)))
        .collect()
}

/// Points all over the cell of these vectors.
pub fn scatter(random: &mut fastrand::Rng, vectors: [[f64; 3]; 3], count: usize) -> Vec<[f64; 3]> {
    let cell = DMat3::from_cols_array_2d(&vectors);
    (0..count)
        .map(|_| (cell * DVec3::from([(); 3].map(|()| random.f64()))).into())
        .collect()
}

/// The vectors of an orthogonal box.
pub fn upright(sides: [f64; 3]) -> [[f64; 3]; 3] {
    Domain::orthogonal(sides).vectors()
}
