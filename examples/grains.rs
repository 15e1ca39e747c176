//! A bed of grains on a rough slope, which stays only if they have friction
//! (examples/kernels/src/grains.rs): `cargo run --release --example grains [--features cuda]`.

use corpuscle::{Device, Domain, Module, Neighbors, ParticleSet, Result};
use example_kernels::grains::{Grain, Step};

static KERNELS: Module = corpuscle::include_module!(example_kernels::grains::EXPORTS);

/// Under a gravity of 1, for grains with a mass and a diameter of about 1. `slope` is in degrees.
pub fn settings(friction: f32, slope: f32) -> Step {
    let (sine, cosine) = slope.to_radians().sin_cos();
    Step {
        stiffness: 2000.0,
        damping: 10.0,
        friction,
        gravity: [sine, 0.0, -cosine],
        dt: 0.002,
    }
}

/// The grains after so many steps.
pub fn run(
    device: &Device,
    domain: Domain,
    start: &[([f32; 3], Grain)],
    step: Step,
    steps: usize,
) -> Result<Vec<Grain>> {
    let mut set = ParticleSet::<f32>::new(device, domain)?;
    let (grain, diameter) = (set.add_column("grain")?, set.add_column("diameter")?);
    let (positions, grains): (Vec<_>, Vec<_>) = start.iter().copied().unzip();
    set.add(&positions)?;
    set.write(grain, &grains)?;
    set.write(
        diameter,
        &Vec::from_iter(grains.iter().map(|grain| 2.0 * grain.radius)),
    )?;

    let search = set.neighbors(Neighbors::within(1.0))?;
    set.use_cutoffs(search, diameter)?;
    let stretch = set.add_pair_column(search, "stretch")?;
    for _ in 0..steps {
        set.neighbor_loop(
            &KERNELS,
            search,
            step,
            (set.positions(), grain, stretch),
            grain,
        )?;
    }
    set.to_vec(grain)
}

fn main() -> Result<()> {
    let (device, mut random) = (Device::auto()?, fastrand::Rng::with_seed(1));
    let domain = Domain::orthogonal([12.0, 12.0, 1.0]).with_periodic([true, true, false]);
    // The lowest layer is fixed, and too close for a grain to fall through.
    let place = |index: usize| {
        let (column, row, layer) = (index % 10, index / 10 % 10, index / 100);
        let position = [column, row, layer].map(|at| 1.2 * at as f32 + 0.1 * random.f32());
        let grain = Grain {
            radius: 0.45 + 0.1 * random.f32(),
            inverse_mass: f32::from(layer > 0),
            ..Grain::default()
        };
        (position, grain)
    };
    let bed = Vec::from_iter((0..800).map(place));
    println!("friction  speed down a slope of 20°");
    for friction in [0.0, 0.5] {
        let grains = run(&device, domain, &bed, settings(friction, 20.0), 15_000)?;
        let speed = grains[100..]
            .iter()
            .map(|grain| grain.velocity[0])
            .sum::<f32>()
            / 700.0;
        println!("{friction:8.1} {speed:6.3}");
    }
    Ok(())
}
