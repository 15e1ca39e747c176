//! Ghosts for kernels of one's own, and the sum from them back to their owners.

use std::collections::BTreeSet;

use anyhow::Result;
use corpuscle::{Device, ParticleSet, Ranks, Real};
use glam::{DMat3, DVec3};

use crate::loops::cases;
use crate::migration::own_ids;
use crate::suite::spatial::neighbor_reference::Case;

checks!(
    halos_hold_what_lies_within_their_width,
    ghosts_add_to_their_owners,
    a_halo_follows_values_but_not_rows,
);

/// An id, and the box vectors from that particle's position to the image.
type Image = (usize, [i32; 3]);

fn filled(case: &Case, device: &Device, ranks: &Ranks) -> Result<ParticleSet<f64>> {
    let mut set = ParticleSet::split(device, case.domain, ranks)?;
    set.add(&case.positions)?;
    Ok(set)
}

fn shifts() -> impl Iterator<Item = [i32; 3]> {
    (0..125).map(|n| [n / 25 - 2, n / 5 % 5 - 2, n % 5 - 2])
}

/// In a periodic box, the images that lie at least `margin` inside the bounds of those that are `held`.
fn among(held: &BTreeSet<Image>, case: &Case, margin: f64) -> BTreeSet<Image> {
    let to_box = DMat3::from_cols_array_2d(&case.domain.vectors()).inverse();
    let place =
        |&(id, shift): &Image| to_box * DVec3::from(case.domain.shifted(case.positions[id], shift));
    let margin = DVec3::from([0, 1, 2].map(|axis| margin * to_box.row(axis).length()));
    let [low, high] =
        [DVec3::min, DVec3::max].map(|pick| held.iter().map(place).reduce(pick).unwrap());
    let images = (0..case.positions.len()).flat_map(|id| shifts().map(move |shift| (id, shift)));
    images
        .filter(|image| {
            place(image).cmpge(low + margin).all() && place(image).cmple(high - margin).all()
        })
        .collect()
}

fn halos_hold_what_lies_within_their_width(device: &Device, ranks: &Ranks) -> Result<()> {
    let [_, wide, ..] = cases(20, 6.5);
    for mut case in cases(80, 1.3).into_iter().chain([wide]) {
        let (mut set, width) = (filled(&case, device, ranks)?, case.settings.cutoff());
        let halo = set.halo(width)?;
        let ids = set.fetch_ghosts(&halo, set.ids())?.to_vec()?;
        let positions = set.fetch_ghosts(&halo, set.positions())?.to_vec()?;
        assert_eq!([ids.len(), positions.len()], [halo.len(); 2]);
        case.positions = set.to_vec(set.positions())?;
        let own = own_ids(&mut set, ranks, case.positions.len())?;

        let mut held: BTreeSet<Image> = own.iter().map(|&id| (id as usize, [0; 3])).collect();
        for (id, position) in ids.into_iter().zip(positions) {
            let image =
                |shift| DVec3::from(case.domain.shifted(case.positions[id as usize], shift));
            let along_periods = |shift: &[i32; 3]| {
                (0..3).all(|axis| case.domain.periodic()[axis] || shift[axis] == 0)
            };
            let shift = shifts()
                .filter(along_periods)
                .find(|&shift| image(shift).distance(position.into()) < 1e-12);
            assert!(
                held.insert((id as usize, shift.expect("an image"))),
                "{id} twice: {case:?}"
            );
        }
        for (i, j, shift) in case.pairs(0.0).into_keys() {
            assert!(
                !own.contains(&(i as u64)) || held.contains(&(j, shift)),
                "{i} lacks {j}: {case:?}"
            );
        }
        if !held.is_empty() && case.domain.periodic() == [true; 3] {
            // The halo has no holes, and is no wider than it must be.
            assert_eq!(held, among(&held, &case, 0.0));
            assert!(
                among(&held, &case, width)
                    .iter()
                    .all(|&(id, shift)| own.contains(&(id as u64)) && shift == [0; 3])
            );
        }
    }
    Ok(())
}

fn ghosts_add_to_their_owners(device: &Device, ranks: &Ranks) -> Result<()> {
    fn add<T: Real>(device: &Device, ranks: &Ranks, case: &Case) -> Result<()> {
        let narrow =
            |rows: &[[f64; 2]]| Vec::from_iter(rows.iter().map(|row| row.map(T::from_f64)));
        let mut set = ParticleSet::<T>::split(device, case.domain, ranks)?;
        set.add(&Vec::from_iter(
            case.positions.iter().map(|at| at.map(T::from_f64)),
        ))?;
        let sums = set.add_column::<[T; 2]>("sums")?;
        let mut expected = vec![[0.5, -1.0]; 60];
        set.write(sums, &narrow(&expected))?;
        let halo = set.halo(3.5)?;
        let ids = set.fetch_ghosts(&halo, set.ids())?.to_vec()?;
        let terms: Vec<_> = (0..ids.len())
            .map(|ghost| [1.0, (ghost * (1 + ranks.rank())) as f64])
            .collect();
        set.add_from_ghosts(&halo, device.upload(&narrow(&terms))?.view(), sums)?;

        for (id, [count, term]) in ranks
            .all_gather(&ids)?
            .into_iter()
            .zip(ranks.all_gather(&terms)?)
        {
            let sum = &mut expected[id as usize];
            *sum = [sum[0] + count, sum[1] + term];
        }
        assert_eq!(set.to_vec(sums)?, narrow(&expected));
        Ok(())
    }
    let [_, leaning, .., open] = cases(60, 3.5);
    add::<f32>(device, ranks, &leaning)?;
    add::<f64>(device, ranks, &leaning)?;
    add::<f64>(device, ranks, &open)
}

fn a_halo_follows_values_but_not_rows(device: &Device, ranks: &Ranks) -> Result<()> {
    let [case, ..] = cases(60, 2.0);
    let mut set = filled(&case, device, ranks)?;
    let labels = set.add_column::<u32>("labels")?;
    let halo = set.halo(2.0)?;
    let ids = set.fetch_ghosts(&halo, set.ids())?.to_vec()?;
    assert!(!ids.is_empty());
    for offset in [100, 200] {
        set.write(labels, &Vec::from_iter(offset..offset + 60))?;
        let expected = Vec::from_iter(ids.iter().map(|&id| offset + id as u32));
        assert_eq!(set.fetch_ghosts(&halo, labels)?.to_vec()?, expected);
    }
    set.add(&[[1.0; 3]])?;
    let refusal = set.fetch_ghosts(&halo, labels).unwrap_err().to_string();
    assert!(refusal.contains("halo"), "{refusal}");
    Ok(())
}
