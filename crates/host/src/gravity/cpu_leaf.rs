//! The CPU's inner loop: a few hundred sources act on a few hundred targets, within the L1 cache.

use corpuscle_kernels::Number;
use corpuscle_kernels::gravity::{Pair, Pull};
use pulp::{Simd, WithSimd};

use super::simd::{self, Lanes};
use crate::Real;

/// A multiple of every register's lanes.
pub(super) const CHUNK: usize = 16;

/// The most sources in a leaf, in chunks.
pub(super) const LEAF_CHUNKS: usize = 64;

/// x, y, z and mass; or the four components of a [`Pull`].
pub(super) type Chunk<T> = [[T; CHUNK]; 4];

pub(super) type Sums = Chunk<f64>;

/// The sources that act on the targets.
pub(super) enum LeafSources<'a, T> {
    Themselves,
    OneSided(&'a [Chunk<T>]),
    /// Sources that are pulled in return, and their sums.
    Mutual(&'a [Chunk<T>], &'a mut [Sums]),
}

#[derive(Clone, Copy)]
pub(super) struct Leaf<T> {
    pub softening_squared: T,
    /// Whether pairs at distance zero must be left out.
    pub guarded: bool,
    pub potentials: bool,
}

impl<T: Real> Leaf<T> {
    pub fn run(self, targets: &[Chunk<T>], sums: &mut [Sums], meeting: LeafSources<'_, T>) {
        let softening_squared = self.softening_squared;
        macro_rules! run {
            ($potential:literal, $guarded:literal) => {
                simd::dispatch(Work::<T, $potential, $guarded> {
                    softening_squared,
                    targets,
                    sums,
                    meeting,
                })
            };
        }
        match (self.potentials, self.guarded) {
            (false, false) => run!(false, false),
            (false, true) => run!(false, true),
            (true, false) => run!(true, false),
            (true, true) => run!(true, true),
        }
    }
}

struct Work<'a, 'b, T, const POTENTIAL: bool, const GUARDED: bool> {
    softening_squared: T,
    targets: &'a [Chunk<T>],
    sums: &'a mut [Sums],
    meeting: LeafSources<'b, T>,
}

impl<T: Real, const POTENTIAL: bool, const GUARDED: bool> WithSimd
    for Work<'_, '_, T, POTENTIAL, GUARDED>
{
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let count = self.targets.len() * CHUNK;
        match std::mem::replace(&mut self.meeting, LeafSources::Themselves) {
            LeafSources::Themselves => {
                let mut others = [[[T::ZERO; CHUNK]; 4]; LEAF_CHUNKS];
                let others = &mut others[..self.targets.len()];
                others.copy_from_slice(self.targets);
                for target in 0..count {
                    // With its mass set to zero for now, the body adds nothing to its own
                    // potential.
                    let (chunk, lane) = (target / CHUNK, target % CHUNK);
                    let mass = std::mem::replace(&mut others[chunk][3][lane], T::ZERO);
                    self.rows::<S, 1, false>(simd, target, others, &mut []);
                    others[chunk][3][lane] = mass;
                }
            }
            LeafSources::OneSided(sources) => {
                for first in (0..count).step_by(2) {
                    self.rows::<S, 2, false>(simd, first, sources, &mut []);
                }
            }
            LeafSources::Mutual(sources, sums) => {
                let mut reverse = [[[T::ZERO; CHUNK]; 4]; LEAF_CHUNKS];
                for first in (0..count).step_by(2) {
                    self.rows::<S, 2, true>(simd, first, sources, &mut reverse[..sources.len()]);
                }
                for (sums, reverse) in sums.iter_mut().zip(&reverse) {
                    for (component, sign) in [-1.0, -1.0, -1.0, 1.0].into_iter().enumerate() {
                        for lane in 0..CHUNK {
                            sums[component][lane] += sign * reverse[component][lane].to_f64();
                        }
                    }
                }
            }
        }
    }
}

impl<T: Real, const POTENTIAL: bool, const GUARDED: bool> Work<'_, '_, T, POTENTIAL, GUARDED> {
    /// Adds the pull of all `sources` to the `ROWS` targets from `first` on.
    ///
    /// Plain loops throughout: a closure that is not inlined loses the vector instruction set.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn rows<S: Simd, const ROWS: usize, const MUTUAL: bool>(
        &mut self,
        simd: S,
        first: usize,
        sources: &[Chunk<T>],
        reverse: &mut [Chunk<T>],
    ) {
        let components = 3 + usize::from(POTENTIAL);
        let (chunk, lane) = (first / CHUNK, first % CHUNK);
        let zero = Lanes::splat(simd, T::ZERO);
        let softening_squared = Lanes::splat(simd, self.softening_squared);
        let mut targets = [[zero; 4]; ROWS];
        for row in 0..ROWS {
            for part in 0..4 {
                targets[row][part] = Lanes::splat(simd, self.targets[chunk][part][lane + row]);
            }
        }

        let mut pulls = [Pull::filled(zero); ROWS];
        for (index, source) in sources.iter().enumerate() {
            for register in 0..CHUNK / Lanes::<S, T>::COUNT {
                let at = register * Lanes::<S, T>::COUNT;
                let [x, y, z, mass] = load(simd, source, at);
                let mut back = Pull::filled(zero);
                if MUTUAL {
                    back = Pull::from_components(load(simd, &reverse[index], at));
                }
                for row in 0..ROWS {
                    let [own_x, own_y, own_z, own_mass] = targets[row];
                    let pair = Pair::new(
                        [own_x, own_y, own_z],
                        [x, y, z],
                        softening_squared,
                        #[inline(always)]
                        |r2| {
                            if GUARDED {
                                r2.inverse_sqrt_or_zero()
                            } else {
                                r2.inverse_sqrt()
                            }
                        },
                    );
                    pulls[row].add::<POTENTIAL>(&pair, mass);
                    back.add::<POTENTIAL>(&pair, own_mass);
                }
                if MUTUAL {
                    for component in 0..components {
                        back.components()[component].store(&mut reverse[index][component][at..]);
                    }
                }
            }
        }

        for row in 0..ROWS {
            for component in 0..components {
                self.sums[chunk][component][lane + row] += pulls[row].components()[component].sum();
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd, T: Real>(simd: S, [a, b, c, d]: &Chunk<T>, at: usize) -> [Lanes<S, T>; 4] {
    [
        Lanes::load(simd, &a[at..]),
        Lanes::load(simd, &b[at..]),
        Lanes::load(simd, &c[at..]),
        Lanes::load(simd, &d[at..]),
    ]
}
