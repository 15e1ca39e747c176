//! Buffers, views, limits, timers and reductions.

use corpuscle::reduce::summarize;
use corpuscle::{Device, Error, Gravity, Result};

use crate::gravity::reference::{self, assert_accelerations, cloud};

on_every_device!(
    buffers_round_trip,
    views_stay_within_their_elements,
    too_much_memory_is_refused_with_its_size,
    stages_are_timed_on_request,
    summaries_match_a_plain_loop,
    threads_can_share_a_device,
);

fn buffers_round_trip(device: &Device) -> Result<()> {
    // The longest goes to a GPU in pieces, which end within elements.
    for len in [0, 1, 1025, 3_000_001] {
        let element = |index: usize| [index as u8, (index >> 8) as u8, (index >> 16) as u8];
        let values: Vec<_> = (0..len).map(element).collect();
        let mut buffer = device.upload(&values)?;
        assert_eq!((buffer.len(), buffer.to_vec()?), (len, values));
        buffer.clear()?;
        assert_eq!(buffer.to_vec()?, vec![[0; 3]; len]);
        assert_eq!(device.zeros::<f64>(len)?.to_vec()?, vec![0.0; len]);
    }
    assert_eq!(device.memory_in_use(), 0);
    Ok(())
}

fn views_stay_within_their_elements(device: &Device) -> Result<()> {
    let mut buffer = device.upload(&[[1u32, 2], [3, 4], [5, 6], [7, 8]])?;
    buffer
        .view_mut()
        .slice(1..=2)?
        .field::<u32>(4)?
        .write(&[40, 60])?;
    assert_eq!(buffer.to_vec()?, [[1, 2], [3, 40], [5, 60], [7, 8]]);
    assert_eq!(buffer.view().field::<u32>(0)?.slice(2..)?.to_vec()?, [5, 7]);

    let view = buffer.view();
    assert!(view.slice(4..)?.is_empty());
    assert!(
        view.slice(5..).is_err() && view.slice(..5).is_err() && view.slice(..=usize::MAX).is_err()
    );
    for offset in [2, 8, usize::MAX] {
        assert!(matches!(
            view.field::<u32>(offset),
            Err(Error::InvalidArgument { .. })
        ));
    }
    assert!(matches!(
        buffer.view_mut().write(&[[0, 0]]),
        Err(Error::LengthMismatch { .. })
    ));
    Ok(())
}

fn too_much_memory_is_refused_with_its_size(device: &Device) -> Result<()> {
    let huge = device.zeros::<f64>(1 << 50);
    assert!(
        matches!(huge, Err(Error::OutOfMemory { needed, limited: false, .. }) if needed == 8 << 50)
    );
    assert!(matches!(
        device.zeros::<f64>(usize::MAX),
        Err(Error::OutOfMemory { .. })
    ));

    device.set_memory_limit(Some(1000));
    let held = device.zeros::<u8>(600)?;
    let refusal = device.zeros::<u8>(401);
    assert!(matches!(
        refusal,
        Err(Error::OutOfMemory {
            needed: 401,
            available: 400,
            limited: true,
            ..
        })
    ));
    drop(held);
    assert_eq!(device.zeros::<u8>(1000)?.to_vec()?, [0; 1000]);
    Ok(())
}

fn stages_are_timed_on_request(device: &Device) -> Result<()> {
    let work = || Gravity::direct().accelerations(device, &cloud::<f32>(50, 1));
    work()?;
    assert_eq!(device.take_timings()?, []);

    device.set_timers(true);
    device.stage("mine", || work().and(work()))?;
    let timings = device.take_timings()?;
    let named = |name| timings.iter().find(|timing| timing.name == name).unwrap();
    assert_eq!((named("gravity/sum").calls, named("mine").calls), (2, 1));
    assert!(named("mine").total >= named("gravity/sum").total && !named("mine").total.is_zero());
    assert_eq!(device.take_timings()?, []);
    Ok(())
}

fn summaries_match_a_plain_loop(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for len in [0, 1, 31, 33, 255, 256, 257, 4097, 300_001] {
        // Integers, so that the sum is exact in any order, and past what f32 could count.
        let values: Vec<f32> = (0..len)
            .map(|_| random.i32(-1000..1 << 20) as f32)
            .collect();
        let wide = || values.iter().copied().map(f64::from);
        let expected = (
            wide().sum(),
            wide().fold(f64::INFINITY, f64::min),
            wide().fold(-f64::INFINITY, f64::max),
        );
        let narrow = summarize(device.upload(&values)?.view())?;
        assert_eq!((narrow.sum, narrow.min, narrow.max), expected);
        assert_eq!(
            summarize(device.upload(&wide().collect::<Vec<_>>())?.view())?,
            narrow
        );
    }
    let result = summarize(device.upload(&[1.0, f64::NAN, f64::NAN])?.view());
    assert!(matches!(result, Err(Error::NonFinite { index: 1, .. })));
    Ok(())
}

fn threads_can_share_a_device(device: &Device) -> Result<()> {
    std::thread::scope(|scope| {
        for seed in 0..3 {
            scope.spawn(move || {
                let bodies = cloud::<f32>(400 + seed, seed as u64);
                let found = Gravity::direct().accelerations(device, &bodies).unwrap();
                assert_accelerations(&found, &reference::field(&bodies, 0.0), "in a thread");
            });
        }
    });
    device.wait()
}

#[test]
fn a_view_can_borrow_host_memory() -> Result<()> {
    let (device, values) = (Device::cpu(), [1.5f32, -2.0, 4.0]);
    // SAFETY: the array outlives the view, and the cpu device's work ends with each call.
    let view = unsafe { corpuscle::View::<f32>::from_raw(&device, values.as_ptr() as u64, 3) };
    assert_eq!(summarize(view)?.sum, 3.5);
    Ok(())
}
