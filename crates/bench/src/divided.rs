//! The rows that show how gravity scales over ranks. Each rank has 64³ bodies, or nearly.

use corpuscle::cosmology::LinearSpectrum;
use corpuscle::models::PerturbedLattice;
use corpuscle::{Body, Cosmology, Device, Domain, Gravity, Ranks, Real, TreePm};
use corpuscle_workflows::ranks::{greatest, total};
use glam::DVec3;

use crate::reference::{ewald, gravity};
use crate::shapes::Shape;
use crate::timing::wall_ms;
use crate::{Measured, Result, tree, universe};

pub const BODIES_PER_RANK: usize = 1 << 18;

/// The first run cuts space by the number of bodies, and the second by their work.
const WARM_UP_RUNS: usize = 2;
const TIMED_RUNS: usize = 3;

const CHECKED_BODIES: usize = 32;

/// Here a lattice with a spacing of 1 Mpc/h has its first sheets and knots.
const REDSHIFT: f64 = 2.0;

/// A Plummer sphere.
pub fn tree<T: Real>(device: &Device, ranks: &Ranks, per_rank: usize) -> Result<Measured> {
    let (count, softening) = (per_rank * ranks.size(), tree::softening(Shape::Plummer));
    let body = |index| {
        Body::new(
            Shape::Plummer.point(index).map(|x| T::from_f64(x.into())),
            T::ONE,
        )
    };
    let own = Vec::from_iter(ranks.share(count).map(body));
    let mut plan = Gravity::tree()
        .softening(softening)
        .divided(ranks)
        .plan::<T>(device, own.len())?;
    let (bodies, mut accelerations) = (device.upload(&own)?, device.zeros(own.len())?);
    let mut measured = time(device, ranks, || {
        plan.run(bodies.view(), accelerations.view_mut())
    })?;
    if let Some(load) = plan.rank_load() {
        let mean = |own: f64| total(ranks, own / ranks.size() as f64);
        measured.extras.extend([
            ("work_per_body", mean(load.work)? / per_rank as f64),
            (
                "busiest_over_mean",
                greatest(ranks, load.work)? / mean(load.work)?,
            ),
            (
                "imported_per_body",
                mean(load.imported as f64)? / per_rank as f64,
            ),
        ]);
    }
    let found = ranks.all_gather(&accelerations.to_vec()?)?;
    let exact = gravity::exact_field(
        &ranks.all_gather(&own)?,
        CHECKED_BODIES,
        softening * softening,
    );
    measured.error = median_error(
        exact
            .iter()
            .map(|exact| (found[exact.body], exact.acceleration)),
    );
    Ok(measured)
}

/// A periodic box. The time is scaled to `per_rank` bodies, since their number is a cube.
pub fn tree_pm<T: Real>(device: &Device, ranks: &Ranks, per_rank: usize) -> Result<Measured> {
    let (planck, asked) = (Cosmology::default(), (per_rank * ranks.size()) as f64);
    let side = asked.cbrt().round();
    let lattice = PerturbedLattice::new(
        planck,
        LinearSpectrum::eisenstein_hu(&planck)?,
        side as usize,
        side,
    );
    let positions = lattice
        .divided(ranks)
        .at_redshift::<T>(device, REDSHIFT)?
        .positions
        .to_vec()?;
    let own = Vec::from_iter(positions.into_iter().map(|at| Body::new(at, T::ONE)));
    let gravity = TreePm::new(Domain::orthogonal([side; 3])).softening(universe::SOFTENING);
    let mut plan = gravity.divided(ranks).plan::<T>(device, own.len())?;
    let (bodies, mut accelerations) = (device.upload(&own)?, device.zeros(own.len())?);
    let mut measured = time(device, ranks, || {
        plan.run(bodies.view(), accelerations.view_mut())
    })?;
    measured.ms *= asked / side.powi(3);
    let found = ranks.all_gather(&accelerations.to_vec()?)?;
    let samples = Vec::from_iter((0..found.len()).step_by((found.len() / CHECKED_BODIES) | 1));
    let exact = ewald::field(&ranks.all_gather(&own)?, side, &samples, |_, _| {
        universe::SOFTENING
    });
    measured.error = median_error(
        samples
            .iter()
            .zip(exact)
            .map(|(&body, exact)| (found[body], exact.0)),
    );
    Ok(measured)
}

/// With what the rank that sends most does in one run.
fn time(
    device: &Device,
    ranks: &Ranks,
    mut run: impl FnMut() -> corpuscle::Result<()>,
) -> Result<Measured> {
    (0..WARM_UP_RUNS).try_for_each(|_| run())?;
    let before = ranks.traffic();
    let ms = wall_ms(ranks, TIMED_RUNS, || device.measure(&mut run).map(drop))?;
    let (after, per_run) = (ranks.traffic(), |events: u64| {
        greatest(ranks, events as f64 / TIMED_RUNS as f64)
    });
    let extras = vec![
        (
            "exchanges_per_step",
            per_run(after.exchanges - before.exchanges)?,
        ),
        (
            "messages_per_step",
            per_run(after.messages - before.messages)?,
        ),
        ("bytes_per_step", per_run(after.bytes - before.bytes)?),
    ];
    Ok(Measured {
        ms,
        error: 0.0,
        extras,
    })
}

fn median_error<T: Real>(found_and_exact: impl Iterator<Item = ([T; 3], [f64; 3])>) -> f64 {
    let relative = |(found, exact): ([T; 3], [f64; 3])| {
        DVec3::from(found.map(T::to_f64)).distance(exact.into()) / DVec3::from(exact).length()
    };
    let mut errors = Vec::from_iter(found_and_exact.map(relative));
    errors.sort_by(f64::total_cmp);
    errors[errors.len() / 2]
}

#[test]
fn small_rows_agree_with_their_references() -> Result<()> {
    for row in [tree::<f32>, tree_pm::<f32>] {
        let error = row(&Device::cpu(), &Ranks::single(), 512)?.error;
        assert!((1e-8..1e-3).contains(&error), "{error}");
    }
    Ok(())
}
