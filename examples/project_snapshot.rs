//! The gas of a snapshot as a 1024² picture of its periodic box, with the cubic spline:
//! `cargo run --release --example project_snapshot [--features cuda] -- SNAPSHOT`.

use anyhow::Context;
use corpuscle::{Device, Projection, projection::Particles};
use corpuscle_io::snapshot::{Request, Snapshot};
use corpuscle_io::{figure, picture::ColorMap};

fn main() -> anyhow::Result<()> {
    let snapshot = Snapshot::open(std::env::args_os().nth(1).context("name a snapshot")?)?;
    let sides = snapshot.header().box_size.context("it has no box")?;
    let view = Projection::new(1024, 1024, sides[0]).height(sides[1]);
    let view = view.center(sides.map(|side| side / 2.0)).periodic(sides);

    let device = Device::auto()?;
    let mut plan = view.plan::<f64>(&device, 0)?;
    for chunk in snapshot.chunks(0, &Request::new().smoothing_lengths())? {
        let gas = chunk?;
        let positions = device.upload(&gas.positions)?;
        let radii = device.upload(&gas.smoothing_lengths)?;
        let masses = device.upload(&gas.masses)?;
        plan.add(Particles::new(
            positions.view(),
            radii.view(),
            masses.view(),
        ))?;
    }
    let mut map = device.zeros::<f64>(1024 * 1024)?;
    plan.finish(map.view_mut())?;

    let map = map.to_vec()?;
    let scale = figure::Scale::log(&map, None, None)?;
    Ok(figure::plain(1024, 1024, &map, &scale, ColorMap::Magma)?.save("gas.png")?)
}
