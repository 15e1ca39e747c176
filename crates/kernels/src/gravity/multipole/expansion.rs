//! The Taylor series of Σ m/r about a group's center, with r² = d² + ε².
//!
//! Terms are kept while the orders of the source's moment and of the target's offset add up to at
//! most four. Softening leaves the tensors with a trace, so none is assumed to vanish. Offsets are
//! in units of the radius that bounds them, so no power of a length can overflow.
//!
//! With u = d/r, the n-th derivative of 1/r is Pₙ/rⁿ⁺¹, where P₁ = −u, P₂ = 3uu − δ,
//! P₃ = −15uuu + 3(δu) and P₄ = 105uuuu − 15(δuu) + 3(δδ), and brackets sum distinct permutations.
//! A term with the factor (2n − 1)!! comes from the n-th derivative by r², and for the short-range
//! force is multiplied by that derivative's [share](Law::shares).

use crate::Number;
use crate::geometry::{difference, dot, plus, scaled};
use crate::gravity::{Law, Pull, Select};

/// The multipole moments of a node. They are about its center of mass, so there is no dipole.
#[derive(Clone, Copy)]
pub struct Source<N> {
    pub center: [N; 3],
    /// The rounding error of the center. Without it, a system far from the origin would have
    /// spurious dipoles.
    pub residual: [N; 3],
    pub mass: N,
    pub radius: N,
    /// The means of xx, yy, zz, xy, xz, yz over its mass.
    pub second: [N; 6],
    /// The third moments, in the order of `Series::third`.
    pub third: [N; 10],
}

/// The numbers in a [`Source`].
pub const SOURCE_LEN: usize = 24;

impl<N: Number> Source<N> {
    #[inline(always)]
    pub fn components(&self) -> [N; SOURCE_LEN] {
        let mut all = [self.mass; SOURCE_LEN];
        all[1] = self.radius;
        all[2..5].copy_from_slice(&self.center);
        all[5..11].copy_from_slice(&self.second);
        all[11..21].copy_from_slice(&self.third);
        all[21..].copy_from_slice(&self.residual);
        all
    }

    #[inline(always)]
    pub fn from_components(at: impl Fn(usize) -> N) -> Self {
        macro_rules! each {
            ($($index:literal)*) => { [$(at($index)),*] };
        }
        Self {
            mass: at(0),
            radius: at(1),
            center: each!(2 3 4),
            second: each!(5 6 7 8 9 10),
            third: each!(11 12 13 14 15 16 17 18 19 20),
            residual: each!(21 22 23),
        }
    }
}

/// The n-th derivatives of Σ m/r, times the group's radius to the power n − 1.
#[derive(Clone, Copy)]
pub struct Series<N> {
    depth: N,
    first: [N; 3],
    /// xx, yy, zz, xy, xz, yz.
    second: [N; 6],
    /// xxx, yyy, zzz, xxy, xxz, xyy, yyz, xzz, yzz, xyz.
    third: [N; 10],
    /// xxxx, yyyy, zzzz, xxxy, xxxz, xyyy, yyyz, xzzz, yzzz, xxyy, xxzz, yyzz, xxyz, xyyz, xyzz.
    fourth: [N; 15],
}

/// The two indices of each component of a tensor of rank 2.
pub(super) const PAIRS: [[usize; 2]; 6] = [[0, 0], [1, 1], [2, 2], [0, 1], [0, 2], [1, 2]];

/// Where a tensor of rank n + 1 keeps a component of rank n with one more x, y or z.
pub(super) const RAISE_1: [[usize; 3]; 3] = [[0, 3, 4], [3, 1, 5], [4, 5, 2]];
const RAISE_2: [[usize; 3]; 6] = [
    [0, 3, 4],
    [5, 1, 6],
    [7, 8, 2],
    [3, 5, 9],
    [4, 9, 7],
    [9, 6, 8],
];
const RAISE_3: [[usize; 3]; 10] = [
    [0, 3, 4],
    [5, 1, 6],
    [7, 8, 2],
    [3, 9, 12],
    [4, 12, 10],
    [9, 5, 13],
    [13, 6, 11],
    [10, 14, 7],
    [14, 11, 8],
    [12, 13, 14],
];

/// Sums one index of a symmetric `tensor` against `vector`.
#[inline(always)]
fn contract<N: Number, const RANK: usize>(
    tensor: &[N],
    raise: &[[usize; 3]; RANK],
    vector: [N; 3],
) -> [N; RANK] {
    let mut lower = [vector[0]; RANK];
    for (component, &[x, y, z]) in lower.iter_mut().zip(raise) {
        *component = dot([tensor[x], tensor[y], tensor[z]], vector);
    }
    lower
}

impl<N: Number> Series<N> {
    #[inline(always)]
    pub fn filled(value: N) -> Self {
        Self {
            depth: value,
            first: [value; 3],
            second: [value; 6],
            third: [value; 10],
            fourth: [value; 15],
        }
    }

    /// Applies `change` to each coefficient.
    #[inline(always)]
    pub fn map<M: Number>(&self, change: impl Fn(N) -> M) -> Series<M> {
        let mut changed = Series::filled(change(self.depth));
        macro_rules! each {
            ($tensor:ident: $($index:literal)*) => {
                $(changed.$tensor[$index] = change(self.$tensor[$index]);)*
            };
        }
        each!(first: 0 1 2);
        each!(second: 0 1 2 3 4 5);
        each!(third: 0 1 2 3 4 5 6 7 8 9);
        each!(fourth: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14);
        changed
    }

    /// Adds the series of `source` about `center`. `number` makes a constant.
    #[inline(always)]
    pub fn add<const SPLINE: bool>(
        &mut self,
        source: &Source<N>,
        (center, radius): ([N; 3], N),
        law: &Law<N, SPLINE>,
        number: impl Fn(f64) -> N + Copy,
    ) where
        N: Select,
    {
        let [x, y, z] = difference(difference(center, source.center), source.residual);
        let r2 = z.mul_add(z, y.mul_add(y, x.mul_add(x, law.softening_squared)));
        let inverse = r2.inverse_sqrt_or_zero();
        let shares = law.shares(r2, inverse, number);
        // A constant of a term from the n-th derivative.
        macro_rules! of {
            ($n:expr, $constant:expr) => {
                if SPLINE {
                    shares[$n] * number($constant)
                } else {
                    number($constant)
                }
            };
        }
        // a × first, from the n-th derivative, and b × second from the one before.
        macro_rules! form {
            ($n:expr, $a:expr, $first:expr, $b:expr, $second:expr) => {
                $first.mul_add(of!($n, $a), $second * of!($n - 1, $b))
            };
        }
        let u = scaled([x, y, z], inverse);
        let squares = [u[0] * u[0], u[1] * u[1], u[2] * u[2]];
        let (xy, xz, yz) = (u[0] * u[1], u[0] * u[2], u[1] * u[2]);

        // The weights of the series' orders, and of the source's second and third moments.
        let (near, wide) = (radius * inverse, source.radius * inverse);
        let w0 = source.mass * inverse;
        let w1 = w0 * inverse;
        let w2 = w1 * near;
        let w3 = w2 * near;
        let w4 = w3 * near;
        let m2 = wide * wide;
        let m3 = m2 * wide;

        // Q and O are those moments: q = Q·u, o = O:uu, and t is the trace of O.
        let (second, third) = (&source.second, &source.third);
        let q = contract(second, &RAISE_1, u);
        let (uq, trace) = (dot(u, q), second[0] + second[1] + second[2]);
        let (mut o, mut t) = (u, u);
        for axis in 0..3 {
            let at = |pair: usize| third[RAISE_2[pair][axis]];
            let mixed = dot([at(3), at(4), at(5)], [xy, xz, yz]);
            o[axis] = mixed.mul_add(number(2.0), dot([at(0), at(1), at(2)], squares));
            t[axis] = at(0) + at(1) + at(2);
        }
        let (uo, ut) = (dot(u, o), dot(u, t));

        // 1 + Q:P₂/2 − O⋮P₃/6
        let depth = m2.mul_add(form!(2, 1.5, uq, -0.5, trace), of!(0, 1.0));
        self.depth = w0.mul_add(m3.mul_add(form!(3, 2.5, uo, -1.5, ut), depth), self.depth);

        // P₁ + Q:P₃/2 − O⋮P₄/6
        let isotropic = m2.mul_add(form!(3, -7.5, uq, 1.5, trace), of!(1, -1.0));
        let along = w1 * m3.mul_add(form!(4, -17.5, uo, 7.5, ut), isotropic);
        let (w1_m2, w1_m3) = (w1 * m2, w1 * m3);
        self.first = plus(plus(self.first, along, u), w1_m2 * of!(2, 3.0), q);
        self.first = plus(
            plus(self.first, w1_m3 * of!(3, 7.5), o),
            w1_m3 * of!(2, -1.5),
            t,
        );

        // P₂ + Q:P₄/2, as uv + vu, a multiple of δ and one of Q.
        let w2_m2 = w2 * m2;
        let half = w2 * m2.mul_add(form!(4, 26.25, uq, -3.75, trace), of!(2, 1.5));
        let v = plus(scaled(u, half), w2_m2 * of!(3, -15.0), q);
        self.second = plus(self.second, w2_m2 * of!(2, 3.0), *second);
        for (sum, &[i, j]) in self.second.iter_mut().zip(&PAIRS) {
            *sum = u[i].mul_add(v[j], u[j].mul_add(v[i], *sum));
            if i == j {
                *sum = w2.mul_add(isotropic, *sum);
            }
        }

        let add = |sum: &mut N, a: N, b: N| *sum = a.mul_add(b, *sum);
        let (steep, flat) = (w3 * of!(3, -15.0), w3 * of!(2, 3.0));
        add(&mut self.third[9], steep * xy, u[2]);
        for i in 0..3 {
            let twice = steep.mul_add(squares[i], flat);
            for j in 0..3 {
                let factor = match i == j {
                    true => flat.mul_add(number(2.0), twice),
                    false => twice,
                };
                add(&mut self.third[RAISE_2[i][j]], factor, u[j]);
            }
        }

        let (steep, slope, flat) = (w4 * of!(4, 105.0), w4 * of!(3, -15.0), w4 * of!(2, 3.0));
        let product = |i: usize, j: usize| [xy, xz, yz][RAISE_1[i][j] - 3];
        for (i, j, k) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
            let sums = &mut self.fourth;
            let at = |a: usize, b: usize| RAISE_3[RAISE_2[i][a]][b];
            let twice = steep.mul_add(squares[i], slope);
            let thrice = slope.mul_add(number(2.0), twice);
            add(&mut sums[at(j, k)], twice, product(j, k));
            add(&mut sums[at(i, j)], thrice, product(i, j));
            add(&mut sums[at(i, k)], thrice, product(i, k));
            add(&mut sums[at(j, j)], twice, squares[j]);
            sums[at(j, j)] = sums[at(j, j)] + slope.mul_add(squares[i], flat);
            add(
                &mut sums[at(i, i)],
                slope.mul_add(number(3.0), thrice),
                squares[i],
            );
            add(&mut sums[at(i, i)], flat, number(3.0));
        }
    }

    /// The pull at the center.
    #[inline(always)]
    pub fn at_center(&self) -> Pull<N> {
        Pull {
            acceleration: self.first,
            depth: self.depth,
        }
    }

    /// The pull at `offset` radii from the center.
    #[inline(always)]
    pub fn at(&self, offset: [N; 3], radius: N, number: impl Fn(f64) -> N) -> Pull<N> {
        // Horner's rule, on the gradient (`first` = 1) or on the series itself (2).
        let horner = |first: f64| {
            let inner = contract(&self.fourth, &RAISE_3, offset);
            let third = plus(self.third, number(1.0 / (first + 2.0)), inner);
            let inner = contract(&third, &RAISE_2, offset);
            let second = plus(self.second, number(1.0 / (first + 1.0)), inner);
            let inner = contract(&second, &RAISE_1, offset);
            plus(self.first, number(1.0 / first), inner)
        };
        Pull {
            acceleration: horner(1.0),
            depth: radius.mul_add(dot(horner(2.0), offset), self.depth),
        }
    }
}
