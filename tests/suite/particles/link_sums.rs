//! Sums over links while the set changes, against the same on the host.

use corpuscle::{Device, Domain, ParticleSet, Ranks, Result};
use example_kernels::probes::{LinkSignature, link_signature};
use fastrand::Rng;
use glam::DVec3;

use crate::spatial::neighbor_reference::KERNELS;

pub fn check(device: &Device, ranks: &Ranks) -> Result<()> {
    let skewed = Domain::triclinic([[16.0, 0.0, 0.0], [4.0, 12.0, 0.0], [-2.0, 3.0, 14.0]]);
    for domain in [
        skewed,
        skewed.with_periodic([false, true, true]),
        Domain::open(),
    ] {
        let random = &mut Rng::with_seed(1);
        // A long walk in exact steps, which each particle sees from another image of the box.
        let mut here = DVec3::ZERO;
        let walk = Vec::from_iter((0..300).map(|_| {
            here += DVec3::from([(); 3].map(|()| f64::from(random.i32(-64..=64)) / 64.0));
            here
        }));
        let scattered = |at: &DVec3| {
            domain
                .shifted(at.to_array(), [(); 3].map(|()| random.i32(-2..=2)))
                .map(|x| x as f32)
        };
        let mut set = ParticleSet::<f32>::split(device, domain, ranks)?;
        let (sums, leaving, visits) = (
            set.add_column("sums")?,
            set.add_column("leaving")?,
            set.add_global("visits", 0.0)?,
        );
        set.add(&Vec::from_iter(walk.iter().map(scattered)))?;
        let link = |_| {
            let first = random.u64(..280);
            let mut members = [first, first + 1, first + 2, first + 3];
            random.shuffle(&mut members);
            members
        };
        let listed = Vec::from_iter((0..400).map(link));
        let links = set.add_links(&listed)?;

        for change in 0..5 {
            match change {
                1 => set.sort_in_space(2.0)?,
                2 => set.migrate()?,
                3 => {
                    set.write(
                        leaving,
                        &Vec::from_iter((0..300).map(|id| u32::from(id % 11 == 0))),
                    )?;
                    set.remove(leaving)?;
                }
                4 => set.add(&[[0.0; 3]; 5]).and_then(|_| set.migrate())?,
                _ => {}
            }
            set.link_loop(&KERNELS, links, LinkSignature, (sums, visits), set.ids())?;
            let (ids, mut expected) = (set.to_vec(set.ids())?, [[0.0; 5]; 305]);
            for (index, &members) in listed
                .iter()
                .enumerate()
                .filter(|(_, members)| members.iter().all(|id| ids.contains(id)))
            {
                let across = walk[members[3] as usize] - walk[members[1] as usize];
                for (place, id) in (0..).zip(members) {
                    let terms = link_signature(index, place, members, across.into());
                    expected[id as usize]
                        .iter_mut()
                        .zip(terms)
                        .for_each(|(sum, term)| *sum += term);
                }
            }
            assert_eq!(
                set.to_vec(sums)?,
                Vec::from_iter(ids.iter().map(|&id| expected[id as usize]))
            );
            assert_eq!(
                set.get(visits)?,
                expected.iter().map(|sums| sums[0]).sum::<f64>()
            );
        }
    }
    Ok(())
}
