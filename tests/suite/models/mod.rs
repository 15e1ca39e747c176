//! Generated initial conditions against their analytic properties.

use corpuscle::leapfrog::Simulation;
use corpuscle::models::{self, Model};
use corpuscle::{Device, Error, Gravity, Leapfrog, Result};
use glam::DVec3;

use crate::gravity::reference::wide;

fn start(model: &Model<f32>, softening: f64) -> Result<Simulation<f32>> {
    Leapfrog::new(Gravity::direct().softening(softening), model.dt).start(
        &Device::cpu(),
        &model.bodies,
        &model.velocities,
    )
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

#[test]
fn a_plummer_sphere_is_in_henon_units_and_virial_equilibrium() -> Result<()> {
    let model = models::plummer(20_000, 1)?;
    let totals = start(&model, 0.0)?.conserved()?;
    assert!((totals.mass - 1.0).abs() < 1e-6 && wide(totals.momentum).length() < 1e-7);
    assert!((totals.kinetic_energy - 0.25).abs() < 0.005, "{totals:?}");
    assert!((totals.potential_energy + 0.5).abs() < 0.01, "{totals:?}");
    // (3π/16) / √(2^(2/3) − 1)
    assert!(
        (median(model.bodies.iter().map(|body| wide(body.position).length())) - 0.7686).abs()
            < 0.02
    );
    Ok(())
}

#[test]
fn the_disks_hold_their_shape_and_then_throw_out_tails() -> Result<()> {
    let model = models::collision(3000, 1)?;
    let first_disk = model.populations[0].bodies().len() / 2;
    let mut simulation = start(&model, model.softening)?;
    let radii = |simulation: &Simulation<f32>| -> Result<Vec<f64>> {
        let stars = simulation
            .bodies()
            .positions()
            .slice(..first_disk)?
            .to_vec()?;
        let center =
            DVec3::from([0, 1, 2].map(|axis| median(stars.iter().map(|star| star[axis].into()))));
        Ok(stars
            .into_iter()
            .map(|star| wide(star).distance(center))
            .collect())
    };
    let in_tails = |radii: &[f64]| radii.iter().filter(|&&radius| radius > 12.0).count();

    // A third of a turn, before the encounter. An exponential disk has half its mass within 1.68.
    simulation.advance(60)?;
    let before = radii(&simulation)?;
    assert!((median(before.iter().copied()) - 1.68).abs() < 0.2);
    assert_eq!(in_tails(&before), 0);

    simulation.advance(490)?;
    assert!(in_tails(&radii(&simulation)?) > first_disk / 20);
    Ok(())
}

#[test]
fn any_count_is_met_and_a_seed_repeats() -> Result<()> {
    for count in [32, 33, 1001] {
        let model = models::collision::<f64>(count, 5)?;
        assert_eq!((model.bodies.len(), model.velocities.len()), (count, count));
        assert_eq!(
            model
                .populations
                .iter()
                .map(|part| part.bodies().len())
                .sum::<usize>(),
            count
        );
        assert_eq!(model, models::collision(count, 5)?);
        assert_ne!(model, models::collision(count, 6)?);
    }
    assert!(models::plummer::<f32>(0, 1)?.bodies.is_empty());
    assert!(matches!(
        models::collision::<f32>(31, 1),
        Err(Error::InvalidArgument { .. })
    ));
    assert!(matches!(
        models::plummer::<f32>(1 << 50, 1),
        Err(Error::OutOfMemory { .. })
    ));
    Ok(())
}
