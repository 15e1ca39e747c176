use corpuscle::convert::{Converter, Recentering};
use corpuscle::{Device, DeviceKind, Result};
use fastrand::Rng;

on_every_device!(
    positions_are_wrapped_and_their_loss_measured,
    the_first_overflow_is_named
);

/// On a GPU, enough for several pieces of pinned memory and a part of one.
fn count(device: &Device) -> usize {
    if device.kind() == DeviceKind::Cuda {
        1_234_567
    } else {
        3000
    }
}

fn positions_are_wrapped_and_their_loss_measured(device: &Device) -> Result<()> {
    let mut random = Rng::with_seed(1);
    let draw = |_| [1e6, 0.0, -3.0].map(|center| center + 40.0 * (random.f64() - 0.5));
    let from = Vec::from_iter((0..count(device)).map(draw));
    let (mut periods, mut to_periods) = ([[0.0; 3]; 3], [[0.0; 3]; 3]);
    (periods[0][0], to_periods[0][0]) = (8.0, 1.0 / 8.0);
    let (center, unit) = ([1e6, 0.0, -3.0], 1.0);
    let around = Recentering {
        center,
        unit,
        periods,
        to_periods,
    };
    let mut to = device.zeros::<[f32; 3]>(from.len())?;
    let loss = Converter::new(device)?.positions(&around, &from, to.view_mut())?;

    let mut worst = 0.0_f64;
    for ([x, y, z], found) in from.into_iter().zip(to.to_vec()?) {
        let exact = [(x - 1e6 + 4.0).rem_euclid(8.0) - 4.0, y, z + 3.0];
        assert_eq!(found, exact.map(|part| part as f32));
        worst = (exact.iter()).fold(worst, |worst, &part| {
            worst.max((part - f64::from(part as f32)).abs())
        });
    }
    assert!(
        (worst..=2.0 * worst).contains(&loss.rounding),
        "{loss:?} for {worst}"
    );
    assert_eq!(loss.overflow, None);
    Ok(())
}

fn the_first_overflow_is_named(device: &Device) -> Result<()> {
    let mut from = vec![6.0; count(device)];
    let last = from.len() - 1;
    (from[last - 7], from[last]) = (1e300, -1e300);
    // A column among others, as the masses are among the bodies.
    let mut to = device.zeros::<[f32; 2]>(from.len())?;
    let loss = Converter::<f32>::new(device)?.values(4.0, &from, to.view_mut().field(4)?)?;
    assert_eq!(loss.overflow, Some(last - 7));
    assert_eq!(to.to_vec()?[..last - 7], vec![[0.0, 1.5]; last - 7]);
    Ok(())
}
