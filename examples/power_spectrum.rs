//! The power spectrum of a snapshot's dark matter, streamed onto 128³ nodes:
//! `cargo run --release --example power_spectrum [--features cuda] -- SNAPSHOT [BOX]`.

use anyhow::Context;
use corpuscle::{Device, PowerSpectrum, power::Particles};
use corpuscle_io::snapshot::{Request, Snapshot};

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let snapshot = Snapshot::open(arguments.next().context("name a snapshot")?)?;
    let side = match (arguments.next(), snapshot.header().box_size) {
        (Some(side), _) => side.parse().context("the box's side is not a number")?,
        (None, Some([x, y, z])) if x == y && y == z => x,
        _ => anyhow::bail!("the snapshot names no cubic box: give its side"),
    };

    let device = Device::auto()?;
    let mut plan = PowerSpectrum::new(128, side).plan::<f64>(&device, 0)?;
    for chunk in snapshot.chunks(1, &Request::new())? {
        let matter = chunk?;
        let positions = device.upload(&matter.positions)?;
        let masses = device.upload(&matter.masses)?;
        plan.add(Particles::new(positions.view()).weights(masses.view()))?;
    }
    let spectrum = plan.finish()?;

    println!("# shot noise {:.5e}\nk,power,modes", spectrum.shot_noise);
    for ((k, power), modes) in spectrum.k.iter().zip(&spectrum.power).zip(&spectrum.modes) {
        println!("{k:.5e},{power:.5e},{modes}");
    }
    Ok(())
}
