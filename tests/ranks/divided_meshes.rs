//! Meshes that are cut into slabs, against one process. Small ones leave some ranks without planes.

use anyhow::Result;
use corpuscle::cosmology::LinearSpectrum;
use corpuscle::mesh::power::Particles;
use corpuscle::models::PerturbedLattice;
use corpuscle::{
    Body, Cosmology, Device, Domain, Mesh, MeshGravity, PowerSpectrum, Ranks, Scheme, TreePm,
    models,
};

use crate::divided_gravity::{gathered, percentiles, size_for, uneven_share};
use crate::suite::gravity::reference::{cloud, wide};

checks!(
    slabs_give_the_whole_meshs_gravity,
    divided_tree_pm_keeps_its_tolerance,
    slabs_give_the_whole_spectrum,
    slabs_give_the_whole_lattice
);

#[track_caller]
fn assert_close(found: &[f64], whole: &[f64]) {
    let largest = whole.iter().fold(0.0, |most, value| value.abs().max(most));
    let miss = found
        .iter()
        .zip(whole)
        .fold(0.0, |most, (a, b)| (a - b).abs().max(most));
    assert!(
        found.len() == whole.len()
            && largest > 0.0
            && miss < 1e-10 * largest
            && found.iter().all(|x| x.is_finite()),
        "{miss:e} of {largest:e}"
    );
}

fn slabs_give_the_whole_meshs_gravity(device: &Device, ranks: &Ranks) -> Result<()> {
    // Most lie outside the box.
    let (bodies, own) = (cloud::<f64>(200, 1), uneven_share(ranks, 200));
    for (nodes, scheme) in [
        ([13, 10, 6], Scheme::Tsc),
        ([3, 2, 5], Scheme::Pcs),
        ([8, 1, 4], Scheme::Cic),
        ([1, 9, 4], Scheme::Ngp),
    ] {
        let gravity =
            MeshGravity::new(Mesh::new(nodes, [0.9, 1.1, 0.7]).with_origin([0.2, -0.3, 0.0]))
                .scheme(scheme)
                .gravity_constant(3.0);
        let whole = gravity.field(&Device::cpu(), &bodies)?;
        let found = gathered(
            ranks,
            gravity.divided(ranks).field(device, &bodies[own.clone()])?,
        )?;
        assert_close(found.0.as_flattened(), whole.0.as_flattened());
        assert_close(&found.1, &whole.1);
    }
    Ok(())
}

/// The reference is one process at a far tighter tolerance, which other tests compare with Ewald's sum.
fn divided_tree_pm_keeps_its_tolerance(device: &Device, ranks: &Ranks) -> Result<()> {
    let count = size_for(device, 2000, 200);
    let mut bodies = cloud::<f64>(count, 2);
    // A halo across a corner of the box.
    for (body, member) in bodies
        .iter_mut()
        .step_by(2)
        .zip(models::plummer::<f64>(count / 2, 1)?.bodies)
    {
        *body = Body::new(member.position.map(|x| 0.99 + 0.03 * x), body.mass);
    }
    let gravity = TreePm::new(Domain::orthogonal([2.0; 3]).with_origin([-1.0; 3])).softening(0.002);
    let exact = gravity.clone().tolerance(1e-5).field(
        &Device::cpu(),
        &bodies[..if ranks.rank() == 0 { count } else { 0 }],
    )?;
    let nodes = size_for(device, 40, 24);
    let (accelerations, potentials) = gathered(
        ranks,
        gravity
            .nodes(nodes)
            .divided(ranks)
            .field(device, &bodies[uneven_share(ranks, count)])?,
    )?;
    if ranks.rank() == 0 {
        let errors = accelerations
            .iter()
            .zip(&exact.0)
            .map(|(&found, &exact)| wide(found).distance(wide(exact)) / wide(exact).length());
        let [median, rare] = percentiles(errors);
        let deepest = exact
            .1
            .iter()
            .fold(0.0, |most, value| value.abs().max(most));
        let [_, of_potentials] = percentiles(
            potentials
                .iter()
                .zip(&exact.1)
                .map(|(found, exact)| (found - exact).abs() / deepest),
        );
        eprintln!("DEBUG {median:e} {rare:e} {of_potentials:e}");
        assert!(
            median < 1e-3 && rare < 1e-2 && of_potentials < 1e-3,
            "{median:e}, {rare:e}, {of_potentials:e}"
        );
    }
    Ok(())
}

fn slabs_give_the_whole_spectrum(device: &Device, ranks: &Ranks) -> Result<()> {
    let bodies = cloud::<f64>(300, 3);
    for (nodes, scheme, interlace) in [
        (12, Scheme::Tsc, true),
        (5, Scheme::Pcs, false),
        (4, Scheme::Cic, true),
    ] {
        let measure = |device: &Device, ranks: &Ranks| -> Result<_> {
            let own = device.upload(&bodies[uneven_share(ranks, 300)])?;
            let (first, rest) = (
                own.view().slice(..own.len() / 3)?,
                own.view().slice(own.len() / 3..)?,
            );
            let settings = PowerSpectrum::new(nodes, 1.5)
                .scheme(scheme)
                .interlace(interlace)
                .multipoles(1)
                .cross(true);
            let mut plan = settings.divided(ranks).plan(device, own.len())?;
            for part in [first, rest] {
                plan.add(Particles::new(part.positions()).weights(part.masses()))?;
            }
            plan.add_second(Particles::new(own.view().positions()))?;
            Ok(plan.finish()?)
        };
        let (found, whole) = (
            measure(device, ranks)?,
            measure(&Device::cpu(), &Ranks::single())?,
        );
        assert_eq!(found.modes, whole.modes);
        assert_close(&found.k, &whole.k);
        assert_close(&found.power, &whole.power);
        assert_close(&found.quadrupole.unwrap(), &whole.quadrupole.unwrap());
    }
    Ok(())
}

fn slabs_give_the_whole_lattice(device: &Device, ranks: &Ranks) -> Result<()> {
    let planck = Cosmology::PLANCK_2018;
    for cells in [3, 10] {
        let lattice = PerturbedLattice::new(
            planck,
            LinearSpectrum::eisenstein_hu(&planck)?,
            cells,
            100.0,
        );
        let whole = lattice.at_redshift::<f64>(&Device::cpu(), 9.0)?;
        let own = lattice.divided(ranks).at_redshift::<f64>(device, 9.0)?;
        assert_eq!(own.mass, whole.mass);
        for (found, whole) in [
            (own.positions, whole.positions),
            (own.velocities, whole.velocities),
        ] {
            assert_close(
                ranks.all_gather(&found.to_vec()?)?.as_flattened(),
                whole.to_vec()?.as_flattened(),
            );
        }
    }
    Ok(())
}
