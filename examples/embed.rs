//! A simulation with its own `cust` context, memory and kernel (examples/kernels/src/gas.rs), which
//! calls Corpuscle's gravity and projection in its loop:
//! `cargo run --release --example embed --features cuda`.

use std::mem::offset_of;

use anyhow::ensure;
use corpuscle::cust::memory::DeviceBuffer;
use corpuscle::cust::stream::{Stream, StreamFlags};
use corpuscle::projection::Particles;
use corpuscle::reduce::summarize;
use corpuscle::{Device, Gravity, Module, Projection, View, ViewMut, cust, models};
use example_kernels::gas::{Parcel, Step};

static KERNELS: Module = corpuscle::include_module!(example_kernels::gas::EXPORTS);

const COUNT: usize = 20_000;
const SIDE: usize = 256;

fn main() -> anyhow::Result<()> {
    let cloud = models::plummer::<f32>(COUNT, 1)?;
    let parcel = |(body, &velocity): (&corpuscle::Body<f32>, _)| Parcel {
        position: body.position,
        radius: 0.1,
        velocity,
        mass: body.mass,
    };
    let initial: Vec<_> = cloud
        .bodies
        .iter()
        .zip(&cloud.velocities)
        .map(parcel)
        .collect();

    // What the simulation has already.
    let context = cust::quick_init()?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let mut parcels = DeviceBuffer::<f32>::from_slice(bytemuck::cast_slice(&initial))?;
    let mut accelerations = DeviceBuffer::<f32>::zeroed(3 * COUNT)?;

    // SAFETY: the context and the stream were declared first, and so are dropped last.
    let device = unsafe { Device::borrow_cust(&context, &stream)? };
    // SAFETY: so are the buffers, which nothing else touches.
    let (mut parcels, mut accelerations) = unsafe {
        (
            ViewMut::<Parcel>::from_cust(&device, &mut parcels)?,
            ViewMut::<[f32; 3]>::from_cust(&device, &mut accelerations)?,
        )
    };
    let view = Projection::new(SIDE, SIDE, 8.0);
    let mut projection = view.plan::<f32>(&device, COUNT)?;
    let mut gravity = Gravity::direct()
        .softening(0.05)
        .plan::<f32>(&device, COUNT)?;
    let mut map = device.zeros::<f32>(SIDE * SIDE)?;

    let mut peaks = Vec::new();
    for step in 0..=400 {
        let (positions, masses) = members(parcels.view())?;
        if step % 100 == 0 {
            let radii = parcels.view().field(offset_of!(Parcel, radius))?;
            projection.run(Particles::new(positions, radii, masses), map.view_mut())?;
            let seen = summarize(map.view())?; // the loop's only wait
            let mass = seen.sum * view.pixel_area();
            println!(
                "step {step:3}: {mass:.3} of the mass is in view, at up to {:.2} an area",
                seen.max
            );
            peaks.push(seen.max);
        }
        gravity.run((positions, masses), accelerations.view_mut())?;
        let kernel = Step {
            parcels: parcels.ptr(),
            accelerations: accelerations.ptr(),
            dt: 0.01,
            drag: 0.2,
        };
        // SAFETY: both views are on this device and of one length.
        unsafe { device.for_each(&KERNELS, &kernel)? };
    }
    device.wait()?;
    ensure!(peaks.is_sorted(), "a cloud that loses energy contracts");
    Ok(())
}

fn members(parcels: View<'_, Parcel>) -> corpuscle::Result<(View<'_, [f32; 3]>, View<'_, f32>)> {
    Ok((
        parcels.field(offset_of!(Parcel, position))?,
        parcels.field(offset_of!(Parcel, mass))?,
    ))
}
