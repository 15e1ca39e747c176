//! The CPU's direct sum beside the `particular` crate's, on the same threads and input.
//!
//! `particular` picks its vector instructions at compile time, so give it this processor's:
//!
//! ```text
//! RUSTFLAGS=-Ctarget-cpu=native cargo run --release --package cpu_gravity
//! ```

// Included by path: this program is built with its own flags, and the whole crate is slow to build.
#[path = "../../crates/bench/src/inputs.rs"]
#[allow(dead_code, reason = "only the bodies are needed")]
mod inputs;
#[path = "../../crates/bench/src/reference/gravity.rs"]
#[allow(dead_code, reason = "only the accelerations are checked")]
mod reference;

use std::time::Instant;

use corpuscle::{Device, Gravity};
use particular::compute_method::math::Vec3;
use particular::prelude::*;

fn median_ms(runs: usize, mut work: impl FnMut()) -> f64 {
    work();
    let mut time = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    let mut times: Vec<_> = (0..runs).map(&mut time).collect();
    times.sort();
    times[runs / 2].as_secs_f64() * 1e3
}

fn main() -> corpuscle::Result<()> {
    let device = Device::cpu();
    let softening = inputs::SOFTENING_SQUARED.sqrt();
    println!(
        "{device}; particular has AVX2: {}",
        cfg!(target_feature = "avx2")
    );
    for (count, runs) in [(10_240, 51), (102_400, 5)] {
        let on_host = inputs::bodies::<f32>(count);
        let bodies = device.upload(&on_host)?;
        let mut accelerations = device.zeros::<[f32; 3]>(count)?;
        let mut plan = Gravity::direct()
            .softening(softening)
            .plan(&device, count)?;
        let ours = median_ms(runs, || {
            plan.run(bodies.view(), accelerations.view_mut())
                .expect("valid input")
        });
        let our_error = reference::relative_error(&on_host, &accelerations.to_vec()?);

        let points: Vec<_> = (on_host.iter())
            .map(|body| PointMass::new(Vec3::from(body.position), body.mass))
            .collect();
        let mut method = parallel::BruteForceSoftenedSIMD::<8, f32> {
            softening: softening as f32,
        };
        let mut result = Vec::new();
        let theirs = median_ms(runs, || {
            result = method.compute(ParticleSliceSystem::with(&points, &points))
        });
        let result: Vec<[f32; 3]> = result.into_iter().map(Into::into).collect();
        let their_error = reference::relative_error(&on_host, &result);

        println!(
            "cpu gravity/{count}: {ours:.2} ms (error {our_error:.1e}), \
             particular {theirs:.2} ms (error {their_error:.1e}), ratio {:.2}",
            theirs / ours
        );
    }
    Ok(())
}
