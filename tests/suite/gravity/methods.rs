//! The ways of computing gravity, and how close each must come to brute force.

use corpuscle::{Device, Gravity, Real};

use crate::gravity::reference::{self, Field, Found, wide};
use crate::gravity::shapes::size_for;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Direct,
    /// With this tolerance.
    Tree(f64),
}

pub const DEFAULT_TREE: Method = Method::Tree(Gravity::DEFAULT_TOLERANCE);

/// Relative errors over the bodies.
#[derive(Clone, Copy, Debug)]
pub struct Errors {
    pub median: f64,
    pub p99: f64,
    pub worst: f64,
}

impl Errors {
    /// What a tolerance allows on any input. The tail is of bodies whose pulls nearly cancel, and a
    /// lone target may lie in it.
    pub fn allowed(tolerance: f64, targets: usize) -> Self {
        let p99 = 50.0 * tolerance;
        Self {
            median: if targets == 1 { p99 } else { 3.0 * tolerance },
            p99,
            worst: 300.0 * tolerance,
        }
    }

    /// From each body's miss and true size. No miss is no error, even where the size is 0.
    pub fn new(bodies: impl Iterator<Item = (f64, f64)>) -> Self {
        let relative = |(miss, size): (f64, f64)| if miss == 0.0 { 0.0 } else { miss / size };
        let mut errors: Vec<_> = bodies.map(relative).map(f64::abs).collect();
        errors.sort_by(f64::total_cmp);
        let last = errors.len().saturating_sub(1);
        let [median, p99, worst] =
            [50, 99, 100].map(|percent| errors.get(last * percent / 100).map_or(0.0, |&at| at));
        Self { median, p99, worst }
    }

    pub fn of_accelerations<T: Real>(found: &[[T; 3]], exact: &Field) -> Self {
        assert_eq!(found.len(), exact.len());
        let pairs = found.iter().zip(exact);
        Self::new(pairs.map(|(found, (exact, _))| (wide(*found).distance(*exact), exact.length())))
    }

    pub fn of_potentials<T: Real>(found: &[T], exact: &Field) -> Self {
        assert_eq!(found.len(), exact.len());
        let pairs = found.iter().zip(exact);
        Self::new(pairs.map(|(found, (_, exact))| (found.to_f64() - exact, *exact)))
    }

    pub fn of_field<T: Real>(found: &Found<T>, exact: &Field) -> [Self; 2] {
        [
            Self::of_accelerations(&found.0, exact),
            Self::of_potentials(&found.1, exact),
        ]
    }

    /// Potentials have no cancellation, and so no long tail.
    #[track_caller]
    pub fn assert_potentials<T: Real>(self, found: &[T], exact: &Field, case: &str) {
        let limits = Self {
            worst: self.p99,
            ..self
        };
        Self::of_potentials(found, exact)
            .assert_within(limits, &format!("{case}, potentials in {}", T::NAME));
    }

    #[track_caller]
    pub fn assert_within(self, limits: Self, case: &str) {
        assert!(
            self.median <= limits.median && self.p99 <= limits.p99 && self.worst <= limits.worst,
            "{case}: {self:?} exceed {limits:?}"
        );
    }
}

impl Method {
    pub fn gravity(self) -> Gravity {
        match self {
            Self::Direct => Gravity::direct(),
            Self::Tree(tolerance) => Gravity::tree().tolerance(tolerance),
        }
    }

    /// The settings that run different kernels.
    pub fn variants(self) -> Vec<Gravity> {
        match self {
            Self::Direct => vec![self.gravity(), self.gravity().reproducible(true)],
            Self::Tree(_) => vec![self.gravity()],
        }
    }

    /// So many bodies fill more than one tile of the direct sum, or give a tree a far field.
    pub fn enough_bodies(self) -> usize {
        match self {
            Self::Direct => 420,
            Self::Tree(_) => 700,
        }
    }

    /// `full`, but `reduced` for a tree on the emulator.
    pub fn effort(self, device: &Device, reduced: usize, full: usize) -> usize {
        match self {
            Self::Direct => full,
            Self::Tree(_) => size_for(device, reduced, full),
        }
    }

    /// The relative error that no body may exceed in `f32`.
    pub fn worst_error(self) -> f64 {
        self.limits(1).map_or(1e-5, |limits| limits.worst)
    }

    /// None if only rounding is allowed.
    fn limits(self, targets: usize) -> Option<Errors> {
        match self {
            Self::Tree(tolerance) if tolerance > 0.0 => Some(Errors::allowed(tolerance, targets)),
            _ => None,
        }
    }

    #[track_caller]
    pub fn assert_accelerations<T: Real>(self, found: &[[T; 3]], exact: &Field, case: &str) {
        match self.limits(exact.len()) {
            None => reference::assert_accelerations(found, exact, case),
            Some(limits) => Errors::of_accelerations(found, exact)
                .assert_within(limits, &format!("{case}, accelerations in {}", T::NAME)),
        }
    }

    #[track_caller]
    pub fn assert_field<T: Real>(self, found: &Found<T>, exact: &Field, case: &str) {
        let Some(limits) = self.limits(exact.len()) else {
            return reference::assert_field(found, exact, case);
        };
        self.assert_accelerations(&found.0, exact, case);
        limits.assert_potentials(&found.1, exact, case);
    }
}
