//! Fixed distances within small *clusters* of atoms, by SHAKE and RATTLE.
//!
//! A cluster is a link whose first atom keeps its distance from each of the others. Of three atoms, the
//! other two may keep theirs as well. Each member solves for the whole cluster, by Newton's method.
#![expect(
    clippy::needless_range_loop,
    reason = "the indices are those of the formulas"
)]

use bytemuck::{Pod, Zeroable};

use super::links::{EnergyAndVirial, Failure, share};
use crate::Real;
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::reals;
use crate::geometry::{difference, dot, outer, plus, scaled};
use crate::particles::loops::{Add, Least, Link, LinkKernel, Read, Table, Total};

pub const MAX_MEMBERS: usize = 5;
const MAX: usize = MAX_MEMBERS - 1;

/// Newton's method takes three or four, unless a bond has turned too far to be restored.
const MAX_ITERATIONS: u32 = 30;

reals! {
    pub struct Cluster<T> {
        pub inverse_masses: [T; MAX_MEMBERS],
        /// From the first member to each other. Of three members, then between those two, or 0 if that is free.
        pub lengths_squared: [T; MAX],
    }
}

/// Of each member, a velocity and another vector.
type Members<T, const N: usize> = Link<T, N, (Read<[T; 3]>, Read<[T; 3]>)>;

/// A constraint's *multiplier* is its pull on its first end, over its separation.
struct Equations<T, const N: usize> {
    cluster: Cluster<T>,
    separations: [[T; 3]; MAX],
}

impl<T: Real, const N: usize> Equations<T, N> {
    const COUNT: usize = if N == 3 { 3 } else { N - 1 };

    #[inline(always)]
    fn ends(constraint: usize) -> (usize, usize) {
        if N == 3 && constraint == 2 {
            (1, 2)
        } else {
            (0, constraint + 1)
        }
    }

    #[inline(always)]
    fn new(clusters: &Table<Cluster<T>>, link: &Members<T, N>) -> Self {
        Self {
            cluster: clusters.get(link.kind).unwrap_or(Cluster::zeroed()),
            separations: Self::differences(
                #[inline(always)]
                |member| link.pair(0, member).separation,
            ),
        }
    }

    /// For each constraint, the vector of its second end less that of its first.
    #[inline(always)]
    fn differences(vector: impl Fn(usize) -> [T; 3]) -> [[T; 3]; MAX] {
        let mut all = [[T::ZERO; 3]; MAX];
        for constraint in 0..Self::COUNT {
            let (first, second) = Self::ends(constraint);
            all[constraint] = difference(vector(second), vector(first));
        }
        all
    }

    /// A member's acceleration along a constraint, for a multiplier of 1.
    #[inline(always)]
    fn response(&self, member: usize, constraint: usize) -> T {
        match Self::ends(constraint) {
            (first, _) if first == member => self.cluster.inverse_masses[member],
            (_, second) if second == member => -self.cluster.inverse_masses[member],
            _ => T::ZERO,
        }
    }

    /// The multipliers that take `excess` off each separation's product with its `direction`.
    #[inline(always)]
    fn solve(&self, directions: &[[T; 3]; MAX], mut excess: [T; MAX]) -> [T; MAX] {
        let mut matrix = [[T::ZERO; MAX]; MAX];
        for row in 0..Self::COUNT {
            let (first, second) = Self::ends(row);
            for column in 0..Self::COUNT {
                let coupling = self.response(first, column) - self.response(second, column);
                matrix[row][column] = coupling * dot(directions[row], self.separations[column]);
            }
        }
        if N == 3 && self.cluster.lengths_squared[2] == T::ZERO {
            (matrix[2], excess[2]) = ([T::ZERO, T::ZERO, T::ONE, T::ZERO], T::ZERO);
        }
        // Gauss and Jordan's elimination. The matrix is nearly positive definite, so it needs no pivoting.
        for pivot in 0..Self::COUNT {
            let inverse = matrix[pivot][pivot].reciprocal();
            for row in 0..Self::COUNT {
                let factor = if row == pivot {
                    T::ZERO
                } else {
                    -matrix[row][pivot] * inverse
                };
                matrix[row] = plus(matrix[row], factor, matrix[pivot]);
                excess[row] = factor.mul_add(excess[pivot], excess[row]);
            }
        }
        for row in 0..Self::COUNT {
            excess[row] = excess[row] * matrix[row][row].reciprocal();
        }
        excess
    }

    #[inline(always)]
    fn accelerations(&self, multipliers: [T; MAX]) -> [[T; 3]; N] {
        let mut all = [[T::ZERO; 3]; N];
        for constraint in 0..Self::COUNT {
            let ((first, second), pull) = (
                Self::ends(constraint),
                scaled(self.separations[constraint], multipliers[constraint]),
            );
            all[first] = plus(all[first], self.response(first, constraint), pull);
            all[second] = plus(all[second], self.response(second, constraint), pull);
        }
        all
    }
}

/// Adds to a column what the velocities must change by. The members' other vector is what rounding has
/// left out of their positions.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Constrain<T, const N: usize> {
    pub step: u64,
    /// After a drift for this time the lengths are right. If it is 0, they are not changing now.
    pub time: T,
    /// The factors by which that drift also stretches space.
    pub stretch: [T; 3],
}

impl<T: Real, const N: usize> LinkKernel for Constrain<T, N> {
    type Link = Members<T, N>;
    type Own = (Table<Cluster<T>>, Least, Add<[T; 3]>);
    type Sum = [T; 3];

    #[inline(always)]
    fn link(&self, (clusters, failures, _): &Self::Own, link: &Self::Link) -> [T; 3] {
        let Self {
            step,
            time,
            stretch,
        } = *self;
        let mut equations = Equations::<T, N>::new(clusters, link);
        let residuals = Equations::<T, N>::differences(
            #[inline(always)]
            |member| *link.members[member].1,
        );
        for row in 0..Equations::<T, N>::COUNT {
            equations.separations[row] = plus(equations.separations[row], T::ONE, residuals[row]);
        }
        let mut changes = [[T::ZERO; 3]; N];
        for _ in 0..MAX_ITERATIONS {
            keep_loop_rolled();
            let rates = Equations::<T, N>::differences(
                #[inline(always)]
                |member| plus(*link.members[member].0, T::ONE, changes[member]),
            );
            let (mut directions, mut excess, mut is_near) =
                (equations.separations, [T::ZERO; MAX], true);
            for row in 0..Equations::<T, N>::COUNT {
                excess[row] = dot(directions[row], rates[row]);
                if time != T::ZERO {
                    let ([x, y, z], aim) = (
                        plus(directions[row], time, rates[row]),
                        equations.cluster.lengths_squared[row],
                    );
                    directions[row] = [x * stretch[0], y * stretch[1], z * stretch[2]];
                    let error = dot(directions[row], directions[row]) - aim;
                    excess[row] = error * (time + time).reciprocal();
                    // The iteration that follows squares the error.
                    is_near &= (aim == T::ZERO)
                        | (error * error <= T::from_f64(0.01 * T::EPSILON) * aim * aim);
                }
            }
            let more = equations.accelerations(equations.solve(&directions, excess));
            for member in 0..N {
                changes[member] = plus(changes[member], T::ONE, more[member]);
            }
            if is_near {
                return link.own(changes);
            }
        }
        failures.report(Failure::NotConverged.report(step, link.index));
        [T::ZERO; 3]
    }

    #[inline(always)]
    fn finish(&self, (.., changes): &mut Self::Own, change: [T; 3]) {
        *changes += change;
    }
}

/// Sums the virial of the forces that keep the lengths. The members' other vector is their acceleration
/// without those forces.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct ConstraintVirial<T, const N: usize>(pub core::marker::PhantomData<T>);

impl<T: Real, const N: usize> LinkKernel for ConstraintVirial<T, N> {
    type Link = Members<T, N>;
    type Own = (Table<Cluster<T>>, Total<EnergyAndVirial>);
    type Sum = [T; 6];

    #[inline(always)]
    fn link(&self, (clusters, _): &Self::Own, link: &Self::Link) -> [T; 6] {
        let equations = Equations::<T, N>::new(clusters, link);
        let velocities = Equations::<T, N>::differences(
            #[inline(always)]
            |member| *link.members[member].0,
        );
        let accelerations = Equations::<T, N>::differences(
            #[inline(always)]
            |member| *link.members[member].1,
        );
        let (separations, mut excess, mut virial) =
            (&equations.separations, [T::ZERO; MAX], [T::ZERO; 6]);
        for row in 0..Equations::<T, N>::COUNT {
            // Half the second derivative of the squared length.
            excess[row] =
                dot(separations[row], accelerations[row]) + dot(velocities[row], velocities[row]);
        }
        let multipliers = equations.solve(separations, excess);
        for row in 0..Equations::<T, N>::COUNT {
            virial = plus(
                virial,
                -multipliers[row],
                outer(separations[row], separations[row]),
            );
        }
        virial
    }

    #[inline(always)]
    fn finish(&self, (_, total): &mut Self::Own, virial: [T; 6]) {
        *total += share::<T, N>((T::ZERO, virial));
    }
}
