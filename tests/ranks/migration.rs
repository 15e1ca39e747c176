//! Particles go to their owners with all their columns, and each is held once.

use anyhow::Result;
use corpuscle::{Device, Domain, Neighbors, ParticleSet, Ranks, Real};
use glam::DVec3;

use crate::loops::cases;
use crate::suite::spatial::neighbor_reference::{scatter, upright};

checks!(
    far_jumps_keep_every_column,
    one_rank_scatters_a_set,
    a_droplet_is_shared_by_its_pairs_as_it_moves
);

/// The ids of this rank's rows, after checking that all ranks' together are `0..count`.
pub fn own_ids<T: Real>(set: &mut ParticleSet<T>, ranks: &Ranks, count: usize) -> Result<Vec<u64>> {
    let own = set.view(set.ids())?.to_vec()?;
    let mut all = ranks.all_gather(&own)?;
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..count as u64));
    assert_eq!((set.len(), set.total_len()), (own.len(), count));
    Ok(own)
}

fn far_jumps_keep_every_column(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(5);
    let label = |id: u64| [id as u32, !id as u32, 7];
    let weight = |id: u64| id as f64 - 0.5;
    let [_, periodic, partly_open, ..] = cases(90, 1.0);
    for case in [periodic, partly_open] {
        let mut set = ParticleSet::<f64>::split(device, case.domain, ranks)?;
        let (labels, weights) = (set.add_column("label")?, set.add_column("weight")?);
        set.add(&case.positions)?;
        set.write(labels, &Vec::from_iter((0..90).map(label)))?;
        set.write(weights, &Vec::from_iter((0..90).map(weight)))?;
        let mut expected = case.positions;
        for reach in [0.5, 5.0, 5000.0] {
            let mut positions = set.to_vec(set.positions())?;
            let both = positions
                .as_flattened_mut()
                .iter_mut()
                .zip(expected.as_flattened_mut());
            for (wrapped, unwrapped) in both {
                let jump = reach * (random.f64() - 0.5);
                (*wrapped, *unwrapped) = (*wrapped + jump, *unwrapped + jump);
            }
            set.write(set.positions(), &positions)?;
            set.migrate()?;

            let ids = own_ids(&mut set, ranks, 90)?.into_iter();
            assert_eq!(
                set.view(labels)?.to_vec()?,
                Vec::from_iter(ids.clone().map(label))
            );
            assert_eq!(
                set.view(weights)?.to_vec()?,
                Vec::from_iter(ids.map(weight))
            );
            for (found, &expected) in set.unwrapped_positions()?.into_iter().zip(&expected) {
                assert!(DVec3::from(found).distance(expected.into()) < 1e-10);
            }
        }
        let summary = set.summarize(weights)?;
        assert_eq!(
            [summary.sum, summary.min, summary.max],
            [3960.0, -0.5, 88.5]
        );
    }
    Ok(())
}

fn one_rank_scatters_a_set(device: &Device, ranks: &Ranks) -> Result<()> {
    let positions = scatter(&mut fastrand::Rng::with_seed(6), upright([8.0; 3]), 200);
    let mut set = ParticleSet::<f64>::split(device, Domain::orthogonal([8.0; 3]), ranks)?;
    let own = if ranks.rank() == ranks.size() / 2 {
        &positions[..]
    } else {
        &[]
    };
    set.add_view(device.upload(own)?.view())?;
    set.migrate()?;
    own_ids(&mut set, ranks, 200)?;
    assert_eq!(set.to_vec(set.positions())?, positions);

    // The ranks have about equally many, in boxes that do not overlap.
    assert_eq!(set.rank_grid().iter().product::<usize>(), ranks.size());
    assert!(set.len() as f64 <= 1.1 * 200.0 / ranks.size() as f64);
    let own = Vec::from_iter(
        set.view(set.positions())?
            .to_vec()?
            .into_iter()
            .map(DVec3::from),
    );
    let corners = [DVec3::min, DVec3::max].map(|pick| own.iter().copied().reduce(pick).unwrap());
    let all = ranks.all_gather(&[corners.map(<[f64; 3]>::from)])?;
    let overlaps = |&&[low, high]: &&[[f64; 3]; 2]| {
        corners[0].cmple(high.into()).all() && corners[1].cmpge(low.into()).all()
    };
    assert_eq!(all.iter().filter(overlaps).count(), 1);
    Ok(())
}

/// A third of the atoms are in the vapor, where they have almost no neighbors.
fn a_droplet_is_shared_by_its_pairs_as_it_moves(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut point = |side: f64| DVec3::from([(); 3].map(|()| side * (random.f64() - 0.5)));
    let mut atoms = Vec::from_iter(
        (0..1500)
            .map(|_| point(11.0))
            .filter(|at| at.length() < 5.5),
    );
    let liquid = atoms.len();
    atoms.extend((0..liquid / 2).map(|_| point(60.0)));
    let mut set = ParticleSet::<f64>::split(device, Domain::orthogonal([60.0; 3]), ranks)?;
    let search = set.neighbors(Neighbors::within(2.5).skin(0.0))?;
    set.add(&atoms)?;
    let neighbors = |atom: DVec3| {
        atoms[..liquid]
            .iter()
            .filter(|other| other.distance(atom) < 2.5)
            .count() as f64
    };
    let work = Vec::from_iter(atoms.iter().map(|&atom| 10.0 + neighbors(atom)));
    for center in [DVec3::splat(17.0), DVec3::new(59.0, 40.0, 2.0)] {
        set.write(
            set.positions(),
            &Vec::from_iter(atoms.iter().map(|&atom| (atom + center).to_array())),
        )?;
        for _ in 0..8 {
            set.rebuild(search)?;
        }
        let own: f64 = own_ids(&mut set, ranks, atoms.len())?
            .into_iter()
            .map(|id| work[id as usize])
            .sum();
        let share = own * ranks.size() as f64 / work.iter().sum::<f64>();
        assert!(share <= 1.15, "{share} times the mean work");
    }
    Ok(())
}
