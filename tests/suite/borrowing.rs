//! Working inside a caller's CUDA context, on their stream and their memory.

use corpuscle::{Body, Device, Error, Gravity, View, ViewMut};
use cust::context::ContextHandle;
use cust::context::legacy::{Context, ContextFlags, ContextStack};
use cust::memory::{CopyDestination, DeviceBuffer};
use cust::stream::{Stream, StreamFlags};

use crate::reference::{self, assert_accelerations, cloud};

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
