//! `cargo run --release [--features cuda]`

#![forbid(unsafe_code)]

use corpuscle::{Device, Domain, Neighbors, ParticleSet};

#[corpuscle::kernels]
mod kernels {
    use corpuscle::loops::{Pair, PairKernel, Read, Write};

    /// The potential Σ q exp(−r/length)/r of a particle's neighbors.
    pub struct Screened {
        pub length: f32,
    }

    impl PairKernel for Screened {
        type Real = f32;
        type Own = Write<f32>; // the particle's potential
        type Other = Read<f32>; // the neighbor's charge
        type Sum = f32;

        fn pair(&self, _: &Write<f32>, charge: &Read<f32>, pair: Pair<f32>) -> f32 {
            **charge * (-pair.distance() / self.length).exp() * pair.inverse_distance()
        }

        fn finish(&self, potential: &mut Write<f32>, sum: f32) {
            potential.set(sum);
        }
    }
}

fn main() -> corpuscle::Result<()> {
    let device = Device::auto()?;
    let mut particles = ParticleSet::<f32>::new(&device, Domain::orthogonal([20.0; 3]))?;
    let charge = particles.add_column("charge")?;
    let potential = particles.add_column("potential")?;
    // These are 2 apart, across the periodic boundary.
    particles.add(&[[1.0, 0.0, 0.0], [19.0, 0.0, 0.0]])?;
    particles.write(charge, &[4.0, -8.0])?;

    let neighbors = particles.neighbors(Neighbors::within(4.0))?;
    let kernel = kernels::Screened { length: 2.0 };
    particles.pair_loop(&kernels::MODULE, neighbors, kernel, potential, charge)?;

    let potentials = particles.to_vec(potential)?;
    assert!((potentials[0] + 4.0 / std::f32::consts::E).abs() < 1e-5);
    println!("potentials on {device}: {potentials:?}");
    Ok(())
}
