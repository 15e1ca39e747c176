//! Hello, world: `cargo run --release --example mandelbrot [--features cuda]`.
//! The kernel behind it, `crates/kernels/src/imaging/mandelbrot.rs`, is the first lesson in writing one.

use corpuscle::{Device, Mandelbrot};
use corpuscle_io::picture::{ColorMap, Picture};

fn main() -> anyhow::Result<()> {
    let device = Device::auto()?;
    let (width, height, iterations) = (1000, 2000, 255);

    let mandelbrot = Mandelbrot::new().size(width, height).iterations(iterations);
    let mut counts = device.zeros::<u32>(width * height)?;
    mandelbrot.plan::<f32>(&device)?.run(counts.view_mut())?; // enqueues
    let counts = counts.to_vec()?; // waits

    // The remainder turns the set itself black.
    let levels = counts
        .iter()
        .map(|count| ((count % iterations) as f32 / iterations as f32).sqrt());
    Picture::from_levels(width, height, levels, ColorMap::Magma)?.save("mandelbrot.png")?;
    println!("wrote mandelbrot.png on {device}");
    Ok(())
}
