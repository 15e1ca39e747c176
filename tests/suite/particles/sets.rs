//! A set's columns stay with their particles, and can be summed up.

use std::collections::BTreeMap;

use corpuscle::reduce::{summarize, summarize_components};
use corpuscle::{Device, DeviceKind, Domain, Error, ParticleSet, Real, Result};
use glam::{DMat3, DVec3};

use crate::spatial::neighbor_reference::{scatter, upright};

on_every_device!(
    columns_stay_with_their_ids,
    sorting_brings_neighbors_together,
    an_empty_set_takes_every_call,
    norms_neither_overflow_nor_vanish,
    columns_are_summarized,
    a_lattice_has_its_shells_of_neighbors,
);

fn columns_stay_with_their_ids(device: &Device) -> Result<()> {
    // In whole 64ths, so that wrapping is exact.
    let vectors = [[4.0, 0.0, 0.0], [1.0, 8.0, 0.0], [0.0; 3]];
    let domain = Domain::triclinic(vectors)
        .with_periodic([true, true, false])
        .with_origin([-1.0, 0.0, 0.0]);
    let (mut set, mut random) = (
        ParticleSet::<f32>::new(device, domain)?,
        fastrand::Rng::with_seed(1),
    );
    let (flags, wide) = (
        set.add_column::<u32>("flags")?,
        set.add_column::<[u64; 3]>("wide")?,
    );
    let (mut model, mut next_id) = (BTreeMap::<u64, ([f64; 3], [u64; 3])>::new(), 0);
    let turns = if device.kind() == DeviceKind::Emulated {
        40
    } else {
        300
    };
    for _ in 0..turns {
        match random.usize(..6) {
            0 | 1 => {
                let count = [0, 1, 33, 700][random.usize(..4)];
                let mut place = |_| [(); 3].map(|()| f32::from(random.i16(-2000..2000)) / 64.0);
                let positions: Vec<_> = (0..count).map(&mut place).collect();
                let rows = set.add(&positions)?;
                // New rows start at zero, though others lay there before.
                assert_eq!(
                    set.view(wide)?.slice(rows.clone())?.to_vec()?,
                    vec![[0; 3]; count]
                );
                let values: Vec<_> = (0..count)
                    .map(|_| [(); 3].map(|()| random.u64(..)))
                    .collect();
                set.view_mut(wide)?.slice(rows)?.write(&values)?;
                for (position, value) in positions.into_iter().zip(values) {
                    model.insert(next_id, (position.map(f64::from), value));
                    next_id += 1;
                }
            }
            2 | 3 => {
                let (share, before) = ([0.0, 0.02, 0.5, 0.9][random.usize(..4)], model.len());
                let leaving: Vec<_> = (0..before)
                    .map(|_| 5 * u32::from(random.f64() < share))
                    .collect();
                let mut each = leaving.iter();
                model.retain(|_, _| each.next() == Some(&0));
                set.write(flags, &leaving)?;
                assert_eq!(set.remove(flags)?, before - model.len());
            }
            4 => set.sort_in_space(1.0)?,
            _ => {
                set.wrap()?;
                let inverse =
                    DMat3::from_cols(vectors[0].into(), vectors[1].into(), DVec3::Z).inverse();
                for position in set.to_vec(set.positions())? {
                    let place = inverse * (DVec3::from(position.map(f64::from)) + DVec3::X);
                    assert!((0.0..1.0).contains(&place.x) && (0.0..1.0).contains(&place.y));
                }
            }
        }
        let values = set
            .unwrapped_positions()?
            .into_iter()
            .zip(set.to_vec(wide)?);
        let found: Vec<_> = set.to_vec(set.ids())?.into_iter().zip(values).collect();
        assert!(found.into_iter().eq(model.clone()));
    }
    Ok(())
}

fn sorting_brings_neighbors_together(device: &Device) -> Result<()> {
    let mut set = ParticleSet::<f64>::new(device, Domain::orthogonal([8.0; 3]))?;
    set.add(&scatter(
        &mut fastrand::Rng::with_seed(2),
        upright([8.0; 3]),
        2000,
    ))?;
    set.sort_in_space(1.0)?;
    let stored = set.view(set.positions())?.to_vec()?;
    let path: f64 = stored
        .windows(2)
        .map(|ends| DVec3::from(ends[0]).distance(ends[1].into()))
        .sum();
    // Unsorted, a step is 5.3 on average.
    assert!(path / 2000.0 < 1.5, "{path}");
    Ok(())
}

fn an_empty_set_takes_every_call(device: &Device) -> Result<()> {
    let mut set = ParticleSet::<f64>::new(device, Domain::open())?;
    let flags = set.add_column("flags")?;
    assert_eq!((set.add(&[[0.0; 3]; 0])?, set.remove(flags)?), (0..0, 0));
    set.write(flags, &[])?;
    set.sort_in_space(1.0)?;
    set.wrap()?;
    let search = set.neighbors(corpuscle::Neighbors::within(1.0))?;
    set.rebuild(search)?;
    assert!(set.unwrapped_positions()?.is_empty());
    let [x, _, _] = set.summarize_components(set.positions())?;
    assert_eq!(
        (x.sum, x.min, x.l2_norm, x.max_norm),
        (0.0, f64::INFINITY, 0.0, 0.0)
    );
    Ok(())
}

fn norms_neither_overflow_nor_vanish(device: &Device) -> Result<()> {
    // The last two straddle the sizes at which squares are scaled.
    for unit in [1.0, 1e-300, 1e300, 2f64.powi(478), 2f64.powi(-482)] {
        let values = [3.0, 0.0, -12.0, 4.0].map(|value| value * unit).repeat(400);
        let summary = summarize(device.upload(&values)?.view())?;
        assert!(
            (summary.l2_norm / unit - 13.0 * 20.0).abs() < 1e-11,
            "{summary:?}"
        );
        assert_eq!(summary.max_norm, 12.0 * unit);
    }
    // Solar masses and electrons' masses in kilograms.
    let [suns, electrons] = summarize_components(device.upload(&[[2e30f32, 9e-31]; 900])?.view())?;
    assert!(
        (suns.l2_norm / 6e31 - 1.0).abs() < 1e-7 && (electrons.l2_norm / 27e-30 - 1.0).abs() < 1e-7
    );
    Ok(())
}

fn columns_are_summarized(device: &Device) -> Result<()> {
    let mut set = ParticleSet::<f32>::new(device, Domain::open())?;
    let (charge, flags) = (set.add_column::<f64>("charge")?, set.add_column("flags")?);
    set.add(&[
        [9.0; 3],
        [1.0, -2.0, 0.0],
        [2.0, 3.0, 0.0],
        [2.0, -6.0, 0.0],
    ])?;
    set.write(flags, &[1, 0, 0, 0])?;
    set.remove(flags)?;
    let [x, y, z] = set.summarize_components(set.positions())?;
    assert_eq!((x.sum, x.min, x.max, x.l2_norm), (5.0, 1.0, 2.0, 3.0));
    assert_eq!(
        (y.sum, y.l2_norm, y.max_norm, z.max_norm),
        (-5.0, 7.0, 6.0, 0.0)
    );
    set.write(charge, &[1.0, -4.0, 0.5])?;
    assert_eq!(set.summarize(charge)?.sum, -2.5);
    // The last particle has moved into row 0.
    set.write(charge, &[1.0, 2.0, f64::NAN])?;
    assert!(matches!(
        set.summarize(charge),
        Err(Error::NonFinite { index: 3, .. })
    ));
    Ok(())
}

fn a_lattice_has_its_shells_of_neighbors(device: &Device) -> Result<()> {
    fn case<T: Real>(device: &Device) -> Result<()> {
        let mut set = ParticleSet::<T>::new(device, Domain::orthogonal([4.0; 3]))?;
        let sites: Vec<_> = (0..64u8)
            .map(|at| [at / 16, at / 4 % 4, at % 4].map(|x| T::from_f64(x.into())))
            .collect();
        set.add(&sites)?;
        let counts = set.add_column("neighbors")?;
        for (cutoff, expected) in [(0.9, 0), (1.1, 6), (1.5, 18), (2.1, 32)] {
            let search = set.neighbors(corpuscle::Neighbors::within(cutoff))?;
            set.count_neighbors(search, counts)?;
            assert_eq!(set.to_vec(counts)?, [expected; 64]);
        }
        Ok(())
    }
    case::<f32>(device)?;
    case::<f64>(device)
}
