//! Gravity with its targets split over the ranks.

use anyhow::Result;
use corpuscle::{Body, Device, Gravity, Leapfrog, Ranks, models};

use crate::collectives::assert_same_everywhere;
use crate::suite::gravity::reference::{self, assert_field, cloud};

checks!(
    split_gravity_matches_brute_force,
    softening_ranges_cross_the_shares,
    a_split_tree_has_the_same_bits,
    separate_targets_fill_strided_outputs,
    leapfrog_runs_unchanged,
);

/// A tree of tolerance 0 sums every pair.
fn exact_methods(ranks: &Ranks) -> [Gravity; 2] {
    [Gravity::direct(), Gravity::tree().tolerance(0.0)].map(|gravity| gravity.ranks(ranks))
}

fn split_gravity_matches_brute_force(device: &Device, ranks: &Ranks) -> Result<()> {
    for (count, softening) in [(0, 0.0), (1, 0.1), (3, 0.0), (70, 0.1)] {
        let mut bodies = cloud::<f64>(count, 1);
        if let [first, .., last] = &mut bodies[..] {
            last.position = first.position;
        }
        for gravity in exact_methods(ranks) {
            let found = gravity.softening(softening).field(device, &bodies)?;
            assert_field(&found, &reference::field(&bodies, softening), "split");
            assert_same_everywhere(ranks, &found.0);
        }
    }
    Ok(())
}

/// Sixty bodies and their exact field, with a softening of 0.3 for the bodies 10..45 and 0.1 for the rest.
pub fn two_softenings() -> (Vec<Body<f64>>, reference::Field) {
    let bodies = cloud::<f64>(60, 2);
    let length = |index: usize| {
        if (10..45).contains(&index) {
            0.3f64
        } else {
            0.1
        }
    };
    let of_body = |i: usize| {
        let pull = |j| {
            reference::at(
                bodies[i].position,
                &bodies[j..=j],
                None,
                length(i).max(length(j)),
            )
        };
        let pulls = (0..60).filter(|&j| j != i).map(pull);
        pulls.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).unwrap()
    };
    let exact = (0..60).map(of_body).collect();
    (bodies, exact)
}

fn softening_ranges_cross_the_shares(device: &Device, ranks: &Ranks) -> Result<()> {
    let (bodies, exact) = two_softenings();
    for gravity in exact_methods(ranks) {
        let gravity = gravity.softening(0.1).softening_by_range([(10..45, 0.3)]);
        assert_field(&gravity.field(device, &bodies)?, &exact, "ranges");
    }
    Ok(())
}

fn a_split_tree_has_the_same_bits(device: &Device, ranks: &Ranks) -> Result<()> {
    let bodies = models::plummer::<f32>(400, 1)?.bodies;
    let tree = Gravity::tree().tolerance(0.01).softening(0.01);
    let found = tree.clone().ranks(ranks).field(device, &bodies)?;
    assert_same_everywhere(ranks, &found.0);
    assert!(ranks.rank() > 0 || found == tree.field(device, &bodies)?);
    Ok(())
}

fn separate_targets_fill_strided_outputs(device: &Device, ranks: &Ranks) -> Result<()> {
    let (sources, targets) = (cloud::<f64>(20, 3), cloud::<f64>(50, 4));
    let points: Vec<_> = targets.iter().map(|target| target.position).collect();
    let on_device = (device.upload(&sources)?, device.upload(&points)?);
    for gravity in exact_methods(ranks) {
        let mut outputs = device.upload(&[Body::new([f64::NAN; 3], 7.0); 50])?;
        let accelerations = outputs.view_mut().field::<[f64; 3]>(0)?;
        (gravity.plan(device, 20)?).run_at(
            on_device.0.view(),
            on_device.1.view(),
            accelerations,
        )?;
        let found = outputs.view().positions().to_vec()?;
        reference::assert_accelerations(&found, &reference::field_at(&points, &sources, 0.0), "at");
        assert_eq!(outputs.view().masses().to_vec()?, [7.0; 50]);
    }
    Ok(())
}

fn leapfrog_runs_unchanged(device: &Device, ranks: &Ranks) -> Result<()> {
    let cluster = models::plummer::<f64>(40, 1)?;
    let run = |device: &Device, ranks: &Ranks| -> Result<[f64; 2]> {
        let leapfrog = Leapfrog::new(Gravity::direct().softening(0.05).ranks(ranks), 0.02);
        let mut simulation = leapfrog.start(device, &cluster.bodies, &cluster.velocities)?;
        simulation.advance(4)?;
        let now = simulation.conserved()?;
        Ok([now.kinetic_energy, now.potential_energy])
    };
    let (found, alone) = (run(device, ranks)?, run(&Device::cpu(), &Ranks::single())?);
    assert!((0..2).all(|part| (found[part] / alone[part] - 1.0).abs() < 1e-13));
    Ok(())
}
