//! Two galaxies collide: `cargo run --release --example galaxy [--features cuda]`.
//! The frames and `movie.gif` go to `galaxy-movie/`.

use corpuscle::{Device, DeviceKind, Gravity, Leapfrog, Renderer, models};
use corpuscle_io::movie::Movie;
use corpuscle_io::picture::{Format, Picture};

fn main() -> anyhow::Result<()> {
    let device = Device::auto()?;
    let count = if device.kind() == DeviceKind::Cuda {
        100_000
    } else {
        10_000
    };
    println!("{count} bodies on {device}");
    if let Some(advice) = Device::advice() {
        println!("{advice}");
    }

    let model = models::collision::<f32>(count, 1)?;
    let leapfrog = Leapfrog::new(Gravity::direct().softening(model.softening), model.dt);
    let mut simulation = leapfrog.start(&device, &model.bodies, &model.velocities)?;
    let initial = simulation.conserved()?;

    let (width, height) = (640, 480);
    let mut camera = Renderer::new(width, height, 10.0)
        .populations(model.populations)
        .plan(&device, count)?;
    let mut movie = Movie::create("galaxy-movie", Format::Png, 20.0)?;
    for _ in 0..60 {
        let pixels = camera.frame(simulation.bodies().positions())?;
        movie.push(Picture::from_rgb(width, height, &pixels)?)?; // encodes in the background
        simulation.advance(15)?;
    }

    let drift = simulation.conserved()?.energy / initial.energy - 1.0;
    println!(
        "wrote {}; the energy changed by {drift:.1e}",
        movie.finish()?.display()
    );
    Ok(())
}
