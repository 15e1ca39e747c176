//! Columns of any size, viewed several at a time and copied on the device.

use corpuscle::{Device, Domain, Gravity, Module, Neighbors, ParticleSet, Result};
use example_kernels::probes::SmallColumns;
use glam::Vec3;

static KERNELS: Module = corpuscle::include_module!(example_kernels::EXPORTS);

on_every_device!(
    a_job_runs_on_several_columns,
    a_column_to_write_is_listed_once,
    views_of_any_stride_and_size_are_copied,
    nine_handles_and_small_columns_work,
);

fn scatter(count: usize) -> Vec<[f32; 3]> {
    let mut random = fastrand::Rng::with_seed(5);
    // In whole 64ths, so that distances are exact.
    let mut coordinate = || f32::from(random.u8(..)) / 64.0;
    (0..count).map(|_| [(); 3].map(|()| coordinate())).collect()
}

fn a_job_runs_on_several_columns(device: &Device) -> Result<()> {
    let positions = scatter(200);
    let masses = Vec::from_iter((1..=200u8).map(f32::from));
    let mut set = ParticleSet::<f32>::new(device, Domain::open())?;
    let (mass, potential) = (set.add_column("mass")?, set.add_column::<f32>("potential")?);
    set.add(&positions)?;
    set.write(mass, &masses)?;
    set.sort_in_space(1.0)?;

    let mut gravity = Gravity::direct().plan(device, set.len())?;
    let views = set.views((set.positions(), mass, potential.mutable()))?;
    gravity.run((views.0, views.1), views.2)?;
    for (&at, found) in positions.iter().zip(set.to_vec(potential)?) {
        let others = positions
            .iter()
            .zip(&masses)
            .filter(|(other, _)| **other != at);
        let expected: f64 = others
            .map(|(&other, &mass)| -f64::from(mass / Vec3::from(other).distance(at.into())))
            .sum();
        assert!((f64::from(found) / expected - 1.0).abs() < 1e-5);
    }
    Ok(())
}

fn a_column_to_write_is_listed_once(device: &Device) -> Result<()> {
    let mut set = ParticleSet::<f32>::new(device, Domain::open())?;
    let (positions, ids) = (set.positions(), set.ids());
    set.views((positions, positions))?;
    let message = set
        .views((positions, (ids, positions.mutable())))
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("position") && message.contains("only once"),
        "{message}"
    );
    assert!(set.views(ids.mutable()).is_err());
    let foreign = ParticleSet::<f32>::new(device, Domain::open())?.positions();
    assert!(set.views((ids, foreign)).is_err());
    Ok(())
}

fn views_of_any_stride_and_size_are_copied(device: &Device) -> Result<()> {
    let rows = Vec::from_iter((0..700u32).map(|row| [row, 1000 + row, 2000 + row]));
    let source = device.upload(&rows)?;
    assert_eq!(source.view().to_buffer()?.to_vec()?, rows);

    let mut target = device.zeros::<[u32; 2]>(700)?;
    target
        .view_mut()
        .field::<u32>(4)?
        .copy_from(source.view().field(8)?)?;
    target
        .view_mut()
        .field::<[u8; 2]>(1)?
        .copy_from(source.view().field(0)?)?;
    let expected = Vec::from_iter((0..700).map(|row| [row << 8, 2000 + row]));
    assert_eq!(target.to_vec()?, expected);

    assert!(source.view().slice(..0)?.to_buffer()?.is_empty());
    let mut short = device.zeros(699)?;
    assert!(short.view_mut().copy_from(source.view()).is_err());
    Ok(())
}

fn nine_handles_and_small_columns_work(device: &Device) -> Result<()> {
    let (positions, weights) = (scatter(300), [1u16, 300, 50_000]);
    let kinds = Vec::from_iter((0..300).map(|id| (id % 3) as u8));
    let mut set = ParticleSet::<f32>::new(device, Domain::open())?;
    let own = (
        set.add_column("kind")?,
        set.add_table("weights", &weights)?,
        set.add_column("alike")?,
        set.add_column("weight")?,
        set.add_column("a")?,
        set.add_column("b")?,
        set.add_column("c")?,
        set.add_column("d")?,
        set.add_column("e")?,
    );
    set.add(&positions)?;
    set.write(own.0, &kinds)?;
    set.write(own.7, &[[1, 2, 3]; 300])?;
    let search = set.neighbors(Neighbors::within(1.01))?;
    for _ in 0..2 {
        set.pair_loop(&KERNELS, search, SmallColumns, own, own.0)?;
    }

    let (alike, weight) = (set.to_vec(own.2)?, set.to_vec(own.3)?);
    for id in 0..300 {
        let distance = |other: usize| Vec3::from(positions[other]).distance(positions[id].into());
        let near = (0..300).filter(|&other| other != id && distance(other) < 1.01);
        let (same, other): (Vec<_>, Vec<_>) = near
            .map(|other| kinds[other])
            .partition(|&kind| kind == kinds[id]);
        let sum: u64 = other
            .iter()
            .map(|&kind| u64::from(weights[usize::from(kind)]))
            .sum();
        assert_eq!((usize::from(alike[id]), weight[id]), (same.len(), sum));
    }
    assert_eq!(set.to_vec(own.0)?, kinds);
    assert_eq!(
        (set.to_vec(own.4)?, set.to_vec(own.5)?),
        (vec![2; 300], vec![2; 300])
    );
    assert_eq!(set.to_vec(own.6)?, [2; 300]);
    assert_eq!(set.to_vec(own.7)?, [[1, 2, 5]; 300]);
    assert_eq!(set.to_vec(own.8)?, [[0, 0, 2]; 300]);
    Ok(())
}
