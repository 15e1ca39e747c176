//! Kernels for the tests of loops. Their results change if one pair is missed or seen twice.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::Real;
use corpuscle_kernels::loops::{
    Add, Bins, CentralKernel, Constant, Link, LinkKernel, Nearby, NeighborKernel, Pair, PairKernel,
    PairState, ParticleKernel, Read, Scatter, Table, Total, Update, Write, Zeroed,
};

/// Mixes the bits of a number.
pub fn scramble(number: u32) -> u32 {
    let mixed = (number ^ number >> 15)
        .wrapping_add(1)
        .wrapping_mul(0x2c1b_3c6d);
    mixed ^ mixed >> 13
}

/// Sums up each particle's neighbors.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Signature<T>(pub PhantomData<T>);

/// What a neighbor adds to a [`Signature`]: 1, a whole number made from its id, and its separation.
pub fn signature(id: u64, [x, y, z]: [f64; 3]) -> [f64; 5] {
    [1.0, f64::from(scramble(id as u32)), x, y, z]
}

impl<T: Real> PairKernel for Signature<T> {
    type Real = T;
    type Own = Write<[f64; 5]>;
    type Other = Read<u64>;
    type Sum = [f64; 5];

    fn pair(&self, _: &Self::Own, id: &Read<u64>, pair: Pair<T>) -> [f64; 5] {
        let [x, y, z] = pair.separation;
        signature(**id, [x.to_f64(), y.to_f64(), z.to_f64()])
    }

    fn finish(&self, own: &mut Self::Own, sum: [f64; 5]) {
        own.set(sum);
    }
}

/// Springs between all neighbors, and then a move that the particle's id decides.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Springs<T>(pub T);

/// A whole number from 1 to 8.
pub fn stiffness(a: u64, b: u64) -> f64 {
    f64::from(scramble((a + b + a * b) as u32) % 8 + 1)
}

impl<T: Real> CentralKernel for Springs<T> {
    type Real = T;
    /// The id, the position, and the sum of the forces so far.
    type Own = (Read<u64>, Update<[T; 3]>, Add<[f64; 3]>);
    type Other = Read<u64>;

    fn slope(&self, (id, ..): &Self::Own, other: &Read<u64>, _: Pair<T>) -> T {
        T::from_f64(stiffness(**id, **other))
    }

    fn finish(&self, (id, position, sum): &mut Self::Own, [x, y, z]: [T; 3]) {
        *sum += [x.to_f64(), y.to_f64(), z.to_f64()];
        let step = |axis: u64| if **id % 3 == axis { self.0 } else { T::ZERO };
        **position = [
            position[0] + step(0),
            position[1] - step(1),
            position[2] + step(2),
        ];
    }
}

/// A step that a particle's state decides, in whole 64ths so that the arithmetic is exact.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Gait {
    /// The step along each axis is -2, -1, 0 or 1 times this.
    pub stride: f32,
    /// One particle in 64 goes this much further along each.
    pub jump: f32,
}

impl Gait {
    /// Moves a particle in this state.
    pub fn advance(self, position: &mut [f32; 3], state: u32) {
        assert!(self.stride >= 0.0, "a negative stride");
        let jump = if state >> 26 == 0 { self.jump } else { 0.0 };
        let step = |bits: u32| ((bits % 4) as f32 - 2.0) * self.stride + jump;
        let [x, y, z] = *position;
        *position = [x + step(state), y + step(state >> 2), z + step(state >> 4)];
    }
}

/// A fused step with every kind of access: a particle's next state, and so its move, depend on the
/// state and the distance of each neighbor, and on an earlier loop's totals.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Wander(pub Gait);

/// What a neighbor adds to the state of a particle that [wanders](Wander).
pub fn influence(state: u32, salt: u32, distance_squared: f32) -> u32 {
    scramble(state ^ salt ^ (4096.0 * distance_squared) as u32)
}

impl PairKernel for Wander {
    type Real = f32;
    /// Position, state, all neighbors so far and those of this step; earlier totals, new ones,
    /// four salts, and a histogram of r².
    type Own = (
        (Update<[f32; 3]>, Update<u32>, Add<u32>, Zeroed<u32>),
        (Constant<[f64; 2]>, Total<[f64; 2]>, Table<u32>, Bins),
    );
    type Other = Read<u32>;
    type Sum = [u32; 2];

    fn pair(&self, own: &Self::Own, state: &Read<u32>, pair: Pair<f32>) -> [u32; 2] {
        let (_, (_, _, salts, bins)) = own;
        bins.add(pair.distance_squared as usize, 1.0);
        let salt = salts.get(**state as usize % 5).unwrap_or(0);
        [1, influence(**state, salt, pair.distance_squared)]
    }

    fn finish(&self, own: &mut Self::Own, [count, influences]: [u32; 2]) {
        let ((position, state, so_far, now), (earlier, totals, _, _)) = own;
        **state = scramble(**state ^ influences ^ earlier[1] as u32);
        self.0.advance(position, **state);
        *so_far += count;
        *now += count;
        *totals += [f64::from(count), f64::from(**state % 1024)];
    }
}

/// Moves each particle, lets the cutoffs of a quarter of them grow, and sums the new cutoffs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Drift {
    /// How they move.
    pub gait: Gait,
    /// What is added to a cutoff.
    pub growth: f32,
}

impl ParticleKernel for Drift {
    /// Position, state, cutoff, and the sum.
    type Own = (Update<[f32; 3]>, Read<u32>, Update<f32>, Total<f64>);

    fn apply(&self, (position, state, cutoff, sum): &mut Self::Own) {
        self.gait.advance(position, scramble(**state));
        if state.is_multiple_of(4) {
            **cutoff += self.growth;
        }
        *sum += f64::from(**cutoff);
    }
}

/// Takes a flat tuple of nine handles, most of them smaller than a word. It counts the neighbors of
/// the particle's own kind, and sums the others' weights from a table.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SmallColumns;

impl PairKernel for SmallColumns {
    type Real = f32;
    /// The kind, the weights, the two results, and five that each get 1 added.
    type Own = (
        Read<u8>,
        Table<u16>,
        Write<u8>,
        Write<u64>,
        Update<u8>,
        Update<i8>,
        Update<u16>,
        Update<[u8; 3]>,
        Update<[u16; 3]>,
    );
    type Other = Read<u8>;
    type Sum = (u32, u64);

    fn pair(&self, (kind, weights, ..): &Self::Own, other: &Read<u8>, _: Pair<f32>) -> (u32, u64) {
        match **kind == **other {
            true => (1, 0),
            false => (0, weights.get(usize::from(**other)).map_or(0, u64::from)),
        }
    }

    fn finish(&self, own: &mut Self::Own, (alike, weight): (u32, u64)) {
        own.2.set(alike as u8);
        own.3.set(weight);
        *own.4 += 1;
        *own.5 += 1;
        *own.6 += 1;
        own.7[2] += 1;
        own.8[2] += 1;
    }
}

/// Sums up the links of four that a particle is a member of.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LinkSignature;

/// What a link adds to a [`LinkSignature`], for the member at `place`.
pub fn link_signature(
    index: usize,
    place: u64,
    [a, b, c, d]: [u64; 4],
    across: [f64; 3],
) -> [f64; 5] {
    signature(
        index as u64 + 1000 * (place + 4 * (a + 2 * b + 3 * c + 5 * d)),
        across,
    )
}

impl LinkKernel for LinkSignature {
    type Link = Link<f32, 4, Read<u64>>;
    type Own = (Write<[f64; 5]>, Total<f64>);
    type Sum = [f64; 5];

    fn link(&self, _: &Self::Own, link: &Self::Link) -> [f64; 5] {
        let ([a, b, c, d], [x, y, z]) = (&link.members, link.pair(1, 3).separation);
        link_signature(
            link.index,
            link.own([0, 1, 2, 3]),
            [**a, **b, **c, **d],
            [x.into(), y.into(), z.into()],
        )
    }

    fn finish(&self, (own, visits): &mut Self::Own, sum: [f64; 5]) {
        own.set(sum);
        *visits += sum[0];
    }
}

/// A step that depends on for how many loops each pair has been within the cutoff.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Mingle(pub Gait);

impl NeighborKernel for Mingle {
    type Real = f32;
    /// The position, the state, each pair's age, and the sum of the ages that the neighbors have counted.
    type Own = (
        Update<[f32; 3]>,
        Update<u32>,
        PairState<u32>,
        Scatter<[f64; 1]>,
    );
    type Other = Read<u32>;

    fn apply(&self, (position, state, ages, counted): &mut Self::Own, neighbors: Nearby<'_, Self>) {
        for neighbor in neighbors {
            let age = ages.get(&neighbor) + 1;
            ages.set(&neighbor, age);
            counted.add_to(&neighbor, [age.into()]);
            **state = state.wrapping_add(influence(
                *neighbor.other,
                age,
                neighbor.pair.distance_squared,
            ));
        }
        **state = scramble(**state);
        self.0.advance(position, **state);
    }
}

/// Counts for how many loops each pair has been within the cutoff, and sums that for each particle.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Ages;

impl NeighborKernel for Ages {
    type Real = f64;
    type Own = (PairState<u32>, Update<u32>);
    type Other = ();

    fn apply(&self, (ages, sum): &mut Self::Own, neighbors: Nearby<'_, Self>) {
        **sum = 0;
        for neighbor in neighbors {
            let age = ages.get(&neighbor) + 1;
            ages.set(&neighbor, age);
            **sum += age;
        }
    }
}
