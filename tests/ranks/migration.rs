//! Particles go to their owners with all their columns, and each is held once.

use anyhow::Result;
use corpuscle::{Device, Domain, ParticleSet, Ranks, Real};
use glam::DVec3;

use crate::loops::cases;
use crate::suite::spatial::neighbor_reference::{scatter, upright};

checks!(far_jumps_keep_every_column, one_rank_scatters_a_set);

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

    // Each rank has the particles of one cell of the grid, and no two have the same.
    let grid = DVec3::from(set.rank_grid().map(|count| count as f64));
    assert_eq!(grid.element_product(), ranks.size() as f64);
    let cell = |position: [f64; 3]| (DVec3::from(position) / 8.0 * grid).floor().to_array();
    let mut cells = Vec::from_iter(set.view(set.positions())?.to_vec()?.into_iter().map(cell));
    cells.dedup();
    assert_eq!(cells.len(), 1);
    let all = ranks.all_gather(&cells)?;
    assert_eq!(all.iter().filter(|&&other| other == cells[0]).count(), 1);
    Ok(())
}
