use corpuscle::convert::{AxisMap, Converter, Recentering};
use corpuscle::{Device, DeviceKind, Real, Result};
use fastrand::Rng;

on_every_device!(
    positions_are_wrapped_and_their_loss_measured,
    positions_off_a_mesh_are_clamped_and_counted,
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
    fn case<T: Real>(device: &Device) -> Result<()> {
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
        let mut to = device.zeros::<[T; 3]>(from.len())?;
        let loss = Converter::new(device)?.positions(&around, &from, to.view_mut())?;

        let mut worst = 0.0_f64;
        for ([x, y, z], found) in from.into_iter().zip(to.to_vec()?) {
            let exact = [(x - 1e6 + 4.0).rem_euclid(8.0) - 4.0, y, z + 3.0];
            assert_eq!(found, exact.map(T::from_f64));
            worst = (exact.iter()).fold(worst, |worst, &part| {
                worst.max((part - T::from_f64(part).to_f64()).abs())
            });
        }
        assert!(
            (worst..=2.0 * worst).contains(&loss.rounding),
            "{loss:?} for {worst}"
        );
        assert_eq!(loss.overflow, None);
        Ok(())
    }
    case::<f32>(device)?;
    case::<f64>(device)
}

fn positions_off_a_mesh_are_clamped_and_counted(device: &Device) -> Result<()> {
    fn case<T: Real>(device: &Device) -> Result<()> {
        let open = AxisMap {
            period: 0.0,
            wraps: 0,
            middle: 0.0,
            limits: [90.0, 110.0],
            center: 100.0,
            inside: [92.0, 108.0],
        };
        let cut_out = AxisMap {
            period: 50.0,
            middle: 100.0,
            ..open
        };
        let whole = AxisMap {
            period: 8.0,
            wraps: 1,
            ..open
        };
        let from = [[101.0, 3.0, 7.0], [1e9, 100.0, 35.0], [95.0, -41.0, -11.0]].repeat(1000);
        let mut to = device.zeros::<[T; 3]>(from.len())?;
        let loss = Converter::new(device)?.positions_on_mesh(
            &[open, cut_out, whole],
            &from,
            to.view_mut(),
        )?;
        let exact = [[1.0, 3.0, 7.0], [10.0, 0.0, 3.0], [-5.0, 9.0, -3.0]];
        assert_eq!(
            to.to_vec()?,
            exact.map(|at| at.map(T::from_f64)).repeat(1000)
        );
        assert_eq!(
            (loss.outside, loss.largest, loss.overflow),
            (2000, 10.0, None)
        );
        Ok(())
    }
    case::<f32>(device)?;
    case::<f64>(device)
}

fn the_first_overflow_is_named(device: &Device) -> Result<()> {
    fn case<T: Real>(device: &Device) -> Result<()> {
        let mut from = vec![0.375; count(device)];
        let last = from.len() - 1;
        (from[last - 7], from[last]) = (f64::MAX, f64::MIN);
        // A column among others, as the masses are among the bodies.
        let mut to = device.zeros::<[T; 2]>(from.len())?;
        let loss = Converter::<T>::new(device)?.values(
            0.25,
            &from,
            to.view_mut().field(size_of::<T>())?,
        )?;
        assert_eq!(loss.overflow, Some(last - 7));
        assert_eq!(
            to.to_vec()?[..last - 7],
            vec![[0.0, 1.5].map(T::from_f64); last - 7]
        );
        Ok(())
    }
    case::<f32>(device)?;
    case::<f64>(device)
}
