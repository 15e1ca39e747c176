//! Working inside a caller's CUDA context, on their stream and their memory.

use std::sync::mpsc;
use std::time::Duration;

use corpuscle::{
    Body, Deposit, Device, Error, Gravity, Mesh, Projection, Scheme, View, ViewMut, cust,
    projection,
};
use cust::context::ContextHandle;
use cust::context::legacy::{Context, ContextFlags, ContextStack};
use cust::memory::{CopyDestination, DeviceBuffer};
use cust::stream::{Stream, StreamFlags};

use crate::gravity::reference::{self, assert_accelerations, cloud};

fn current_context() -> cust::sys::CUcontext {
    let mut context = std::ptr::null_mut();
    // SAFETY: writes one handle.
    unsafe { cust::sys::cuCtxGetCurrent(&mut context) };
    context
}

#[test]
#[ignore = "needs a GPU"]
fn gravity_runs_in_the_callers_context_on_gpu() -> anyhow::Result<()> {
    cust::init(cust::CudaFlags::empty())?;
    let context = Context::create_and_push(
        ContextFlags::SCHED_AUTO,
        cust::device::Device::get_device(0)?,
    )?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let bodies = cloud::<f32>(1000, 1);
    let theirs = DeviceBuffer::<f32>::from_slice(bytemuck::cast_slice(&bodies))?;
    let results = DeviceBuffer::from_slice(&[f32::NAN; 3000])?;

    // The library must make the context current by itself, and leave none behind.
    ContextStack::pop()?;
    // SAFETY: the context, the stream and both buffers outlive this block, whose work the
    // stream's wait below ends.
    unsafe {
        let device = Device::borrow_cuda(context.get_inner().cast(), stream.as_inner().cast())?;
        let bodies = View::<Body<f32>>::from_raw(&device, theirs.as_device_ptr().as_raw(), 1000);
        let out = ViewMut::<[f32; 3]>::from_raw(&device, results.as_device_ptr().as_raw(), 1000);
        Gravity::direct().plan(&device, 1000)?.run(bodies, out)?;
    }
    assert!(current_context().is_null());

    ContextStack::push(&context)?;
    stream.synchronize()?;
    let mut found = [[0f32; 3]; 1000];
    results.copy_to(found.as_flattened_mut())?;
    assert_accelerations(&found, &reference::field(&bodies, 0.0), "borrowed");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn runs_on_cust_buffers_return_while_the_stream_is_blocked_on_gpu() -> anyhow::Result<()> {
    // Other tests load and free things in the same context, which waits for all of its streams.
    if std::env::var_os("CORPUSCLE_TEST_ALONE").is_none() {
        let name =
            "device::borrowing::runs_on_cust_buffers_return_while_the_stream_is_blocked_on_gpu";
        let mut alone = std::process::Command::new(std::env::current_exe()?);
        alone.args(["--ignored", "--exact", name]);
        let report = String::from_utf8(alone.env("CORPUSCLE_TEST_ALONE", "1").output()?.stdout)?;
        assert!(report.contains("ok. 1 passed"), "{report}");
        return Ok(());
    }
    let (context, ours) = (cust::quick_init()?, Device::cuda(0)?);
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let on_host = cloud::<f32>(1000, 1);
    let theirs = DeviceBuffer::<f32>::from_slice(bytemuck::cast_slice(&on_host))?;
    let mut results = DeviceBuffer::from_slice(&[f32::NAN; 3000])?;
    // SAFETY: the context and the stream were declared first, and so are dropped last.
    let device = unsafe { Device::borrow_cust(&context, &stream)? };
    // SAFETY: both buffers are only used on the stream until its wait.
    let (bodies, mut out) = unsafe {
        assert!(View::<[f32; 3]>::from_cust(&device, &theirs).is_err());
        assert!(View::<f32>::from_cust(&Device::cpu(), &theirs).is_err());
        (
            View::<Body<f32>>::from_cust(&device, &theirs)?,
            ViewMut::<[f32; 3]>::from_cust(&device, &mut results)?,
        )
    };
    let (radii, mut map) = (device.upload(&[0.1; 1000])?, device.zeros::<f32>(4096)?);
    let mut gravity = Gravity::direct().plan(&device, 1000)?;
    let mut projection = Projection::new(64, 64, 4.0).plan(&device, 1000)?;
    let mut deposit = Deposit::new(Mesh::cubic(16, 2.0), Scheme::Cic).plan(&device, 1000)?;
    let particles = projection::Particles::new(bodies.positions(), radii.view(), bodies.masses());
    let mut enqueue = || {
        gravity.run(bodies, out.view_mut())?;
        projection.run(particles, map.view_mut())?;
        deposit.run(bodies.positions(), None, map.view_mut())
    };
    // The driver loads each kernel on its first launch, and may wait for that.
    enqueue()?;

    let ((release, released), (report, reported)) = (mpsc::channel(), mpsc::channel());
    stream.add_callback(Box::new(move || {
        _ = report.send(released.recv_timeout(Duration::from_secs(20)))
    }))?;
    enqueue()?;
    release.send(())?;
    assert_eq!(reported.recv()?, Ok(()), "a run waited for the stream");
    device.wait()?;

    let mut found = [[0f32; 3]; 1000];
    results.copy_to(found.as_flattened_mut())?;
    let exact = reference::field(&on_host, 0.0);
    assert_accelerations(&found, &exact, "borrowed");
    assert_accelerations(
        &Gravity::direct().accelerations(&ours, &on_host)?,
        &exact,
        "beside it",
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_drivers_own_refusal_is_out_of_memory_on_gpu() -> anyhow::Result<()> {
    let device = Device::cuda(0)?;
    // Within the card's total, so only the driver knows that the context has taken some of it.
    let all = cust::device::Device::get_device(0)?.total_memory()?;
    assert!(matches!(
        device.zeros::<u8>(all),
        Err(Error::OutOfMemory { limited: false, .. })
    ));
    assert_eq!(device.upload(&[1u8, 2])?.to_vec()?, [1, 2]);
    Ok(())
}
