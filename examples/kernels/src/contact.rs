//! A pair kernel that serves as a force, for examples/own_force.rs.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::loops::{Add, Pair, PairKernel, PairLoop};

/// Soft spheres that push each other apart: U = k (d − r)²/2 where they overlap.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Contact {
    /// k.
    pub stiffness: f32,
    /// d, which is also the search's cutoff.
    pub diameter: f32,
}

impl PairKernel for Contact {
    type Real = f32;
    /// The force, the energy and the virial.
    type Own = (Add<[f32; 3]>, Add<f32>, Add<[f32; 6]>);
    type Other = ();
    type Sum = ([f32; 3], f32, [f32; 6]);

    #[inline(always)]
    fn pair(&self, _: &Self::Own, (): &(), pair: Pair<f32>) -> Self::Sum {
        let overlap = self.diameter - pair.distance();
        let force = pair.along(-self.stiffness * overlap * pair.inverse_distance());
        // Each pair is visited from both ends, so each end takes half of its energy and virial.
        let ([x, y, z], [a, b, c]) = (pair.along(-0.5), force);
        let energy = 0.25 * self.stiffness * overlap * overlap;
        (force, energy, [x * a, y * b, z * c, x * b, x * c, y * c])
    }

    #[inline(always)]
    fn finish(&self, (force, energy, virial): &mut Self::Own, sum: Self::Sum) {
        *force += sum.0;
        *energy += sum.1;
        *virial += sum.2;
    }
}

corpuscle_kernels::export_kernels! { contact: PairLoop<Contact> }
