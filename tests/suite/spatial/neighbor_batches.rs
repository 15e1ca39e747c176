use corpuscle::neighbors::{Batch, Edges, NeighborLists};
use corpuscle::{Device, Domain, Real, Result};
use fastrand::Rng;

use super::neighbor_cases::random_case;
use super::neighbor_reference::{Case, scatter, upright};

on_every_device!(
    each_system_has_its_own_pairs,
    far_images_and_far_indices_are_listed,
    bad_batches_are_refused
);

fn each_system_has_its_own_pairs(device: &Device) -> Result<()> {
    fn check<T: Real>(device: &Device, seed: u64) -> Result<()> {
        let (random, mut cases) = (&mut Rng::with_seed(seed), Vec::new());
        let cutoff = 0.4 + 2.0 * random.f64();
        for system in 0..5 {
            let Case {
                domain, positions, ..
            } = random_case(100 * seed + system, false);
            cases.push(Case::new(domain, positions, cutoff).rounded::<T>());
        }
        // One that is empty, and one that is wider than its folded grid.
        cases.insert(2, Case::new(Domain::open(), [], cutoff));
        let wide = scatter(
            random,
            upright([9.0 * cutoff, 5.0 * cutoff, 3.0 * cutoff]),
            200,
        );
        cases.push(Case::new(Domain::open(), wide, cutoff).rounded::<T>());

        // Each particle's system, and its index there. The systems are shuffled together.
        let members = |(system, case): (usize, &Case)| {
            (0..case.positions.len()).map(move |own| (system, own))
        };
        let mut all = Vec::from_iter(cases.iter().enumerate().flat_map(members));
        random.shuffle(&mut all);
        let position =
            |&(system, own): &(usize, usize)| cases[system].positions[own].map(T::from_f64);
        let positions = device.upload(&Vec::from_iter(all.iter().map(position)))?;
        let systems = device.upload(&Vec::from_iter(all.iter().map(|member| member.0 as u32)))?;
        let mut plan = Batch::within(cutoff).plan::<T>(device)?;
        let domains = Vec::from_iter(cases.iter().map(|case| case.domain));
        plan.update(&domains, systems.view(), positions.view())?;
        // The next update expects as many pairs, and so searches only the longest lists twice.
        let first = (plan.indices().to_vec()?, plan.shifts().to_vec()?);
        plan.update(
            &domains,
            systems.view().slice(..100)?,
            positions.view().slice(..100)?,
        )?;
        for _ in 0..2 {
            plan.update(&domains, systems.view(), positions.view())?;
            assert!(first == (plan.indices().to_vec()?, plan.shifts().to_vec()?));
        }

        let len = plan.indices().len();
        let (mut i, mut j, mut shifts) =
            (device.zeros(len)?, device.zeros(len)?, device.zeros(len)?);
        let (mut distances, mut vectors) = (device.zeros(len)?, device.zeros(len)?);
        let edges = Edges {
            i: i.view_mut(),
            j: j.view_mut(),
            shifts: shifts.view_mut(),
            distances: distances.view_mut(),
            vectors: vectors.view_mut(),
        };
        plan.edges(systems.view(), positions.view(), edges)?;
        let (i, j, shifts, distances) = (
            i.to_vec()?,
            j.to_vec()?,
            shifts.to_vec()?,
            distances.to_vec()?,
        );
        let mut rows = Vec::from_iter(0..len);
        rows.sort_by_key(|&row| all[i[row] as usize]);
        for (system, case) in cases.iter().enumerate() {
            let mut lists: NeighborLists<T> =
                Batch::within(1.0).find(device, &[], &[], &[[T::ZERO; 3]; 0])?;
            lists.offsets = vec![0; case.positions.len() + 1];
            for &row in rows.iter().filter(|&&row| all[i[row] as usize].0 == system) {
                let (from, to) = (all[i[row] as usize], all[j[row] as usize]);
                assert_eq!(to.0, system);
                lists.offsets[from.1 + 1..]
                    .iter_mut()
                    .for_each(|offset| *offset += 1);
                lists.indices.push(to.1 as u32);
                lists.shifts.push(shifts[row]);
                lists.distances.push(distances[row]);
            }
            case.assert_full(&lists);
        }
        Ok(())
    }
    (0..3).try_for_each(|seed| check::<f32>(device, seed).and(check::<f64>(device, 10 + seed)))
}

/// Such neighbors do not fit the packed hits that a repeated update keeps.
fn far_images_and_far_indices_are_listed(device: &Device) -> Result<()> {
    const CHAIN: u32 = 70_000;
    // One atom that sees 20 images on either side, and a ring whose ends are far apart in memory.
    let along_x = |length: f64| Domain::orthogonal([length, 9.0, 9.0]);
    let domains = [along_x(0.06), along_x(CHAIN.into())];
    let systems = Vec::from_iter((0..=CHAIN).map(|atom| atom.min(1)));
    let positions = Vec::from_iter((0..=CHAIN).map(|atom| [f64::from(atom.max(1) - 1), 0.0, 0.0]));
    let (systems, positions) = (device.upload(&systems)?, device.upload(&positions)?);

    let mut expected = Vec::from_iter((1..=20).flat_map(|shift| [(0, 0, shift), (0, 0, -shift)]));
    for atom in 1..=CHAIN {
        let (next, shift) = (atom % CHAIN + 1, i32::from(atom == CHAIN));
        expected.extend([(atom, next, shift), (next, atom, -shift)]);
    }
    expected.sort_unstable();
    let mut plan = Batch::within(1.23).plan::<f64>(device)?;
    for _ in 0..2 {
        plan.update(&domains, systems.view(), positions.view())?;
        let offsets = plan.offsets().to_vec()?;
        let (indices, shifts) = (plan.indices().to_vec()?, plan.shifts().to_vec()?);
        let mut found = Vec::new();
        for (atom, list) in (0..).zip(offsets.windows(2)) {
            let list = list[0] as usize..list[1] as usize;
            found.extend(list.map(|pair| (atom, indices[pair], shifts[pair][0])));
        }
        found.sort_unstable();
        assert!(found == expected);
    }
    Ok(())
}

fn bad_batches_are_refused(device: &Device) -> Result<()> {
    let message = |side: f64, system: u32, x: f32| {
        let domains = [Domain::orthogonal([side; 3])];
        let found = Batch::within(2.0).find::<f32>(
            device,
            &domains,
            &[0, system],
            &[[0.0; 3], [x, 0.0, 0.0]],
        );
        found.expect_err("bad input").to_string()
    };
    assert_eq!(
        message(5.0, 0, f32::NAN),
        "the position of particle 1 is not finite"
    );
    assert!(message(5.0, 0, 1e30).starts_with("the distance from the periodic box to particle 1"));
    assert!(message(5.0, 1, 1.0).starts_with("the system of particle 1 is not one of"));
    assert!(message(5e-10, 0, 1.0).starts_with("the cutoff must be at most 32 times"));
    Ok(())
}
