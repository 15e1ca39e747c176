//! Wind cells, which are stored among the stars.

use corpuscle_io::snapshot::{Request, Snapshot};
use tempfile::TempDir;

use super::{Fixture, assert_noted, counts, position, positions, read};
use crate::folder;

/// A part for each list of formation times. A particle's ID and mass are its row over all parts.
fn write(folder: &TempDir, parts: &[Vec<f32>], comoving: i32) -> Snapshot {
    let mut start = 0;
    for (part, times) in parts.iter().enumerate() {
        let rows = start..start + times.len();
        let ids = Vec::from_iter(rows.clone().map(|row| row as u64));
        Fixture::new(folder.path().join(format!("snap.{part}.hdf5")))
            .attribute("Header/NumFilesPerSnapshot", &[parts.len() as i32])
            .attribute("Header/Time", &[0.5])
            .attribute("Parameters/ComovingIntegrationOn", &[comoving])
            .vectors("PartType4/Coordinates", &positions(rows.clone()))
            .scalars("PartType4/GFM_StellarFormationTime", times)
            .scalars("PartType4/ParticleIDs", &ids)
            .scalars("PartType4/Masses", &ids);
        start = rows.end;
    }
    Snapshot::open(folder.path().join("snap.0.hdf5")).unwrap()
}

#[test]
fn stars_and_wind_cells_are_two_types_in_every_respect() {
    let (folder, mut random) = (folder(), fastrand::Rng::with_seed(3));
    // The first part is longer than the pieces in which a sparse type is read.
    let parts = [(70_000, 0.01), (40, 0.0), (9, 1.0), (300, 0.6)].map(|(count, wind_share)| {
        let time = |_| match random.f64() < wind_share {
            true => random.choice([0.0, -0.3]).unwrap(),
            false => 0.4,
        };
        (0..count).map(time).collect::<Vec<f32>>()
    });
    let (snapshot, times) = (write(&folder, &parts, 1), parts.concat());
    assert_eq!(snapshot.wind_type(), Some(6));
    assert_noted(&snapshot, "wind cells");
    for (listed, (index, is_star)) in snapshot.types().iter().zip([(4, true), (6, false)]) {
        let rows = Vec::from_iter((0..times.len()).filter(|&row| (times[row] > 0.0) == is_star));
        assert_eq!((listed.index, listed.count), (index, rows.len() as u64));
        let mass: usize = rows.iter().sum();
        assert_eq!(snapshot.total_mass(index).unwrap(), mass as f64);
        let last = rows.len();
        for (start, end, chunk_len) in [(0, last, 1 << 20), (last - 200, last - 3, 7)] {
            let (rows, indices) = (&rows[start..end], start as u64..end as u64);
            let limits = [rows[0], rows[rows.len() - 1]].map(|row| row as f64);
            assert_eq!(
                snapshot.mass_limits_among(index, indices.clone()).unwrap(),
                limits
            );
            let request = Request::new().ids().indices(indices).chunk_len(chunk_len);
            let found = read(&snapshot, index, request).unwrap();
            assert!(found.ids.into_iter().eq(rows.iter().map(|&row| row as u64)));
            assert!(
                found
                    .positions
                    .into_iter()
                    .eq(rows.iter().map(|&row| position(row)))
            );
        }
    }
}

#[test]
fn stars_of_an_isolated_run_may_have_formed_at_time_zero() {
    let snapshot = write(&folder(), &[vec![0.0, -0.1, 0.2]], 0);
    assert_eq!(counts(&snapshot), [(4, 2), (6, 1)]);
    assert_eq!(write(&folder(), &[vec![0.0]], 0).wind_type(), None);
}
