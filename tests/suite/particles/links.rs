//! Loops over links, against the same sums on the host.

use corpuscle::particles::bonded_pairs;
use corpuscle::{Device, Domain, ParticleSet, Result};
use example_kernels::probes::{LinkSignature, link_signature};
use fastrand::Rng;
use glam::DVec3;

use crate::spatial::neighbor_reference::KERNELS;

on_every_device!(links_follow_their_members, bad_links_are_refused);

fn links_follow_their_members(device: &Device) -> Result<()> {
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
        let mut set = ParticleSet::<f32>::new(device, domain)?;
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
                2 => set.wrap()?,
                3 => {
                    set.write(
                        leaving,
                        &Vec::from_iter((0..300).map(|id| u32::from(id % 11 == 0))),
                    )?;
                    set.remove(leaving)?;
                }
                4 => assert_eq!(set.add(&[[0.0; 3]; 5])?.len(), 5),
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

#[corpuscle::kernels]
mod kernels {
    use corpuscle::loops::*;

    pub struct Average;

    impl LinkKernel for Average {
        type Link = Link<f32, 2, Read<[f32; 3]>>;
        type Own = Write<[f32; 3]>;
        type Sum = [f32; 3];

        fn link(&self, _: &Self::Own, link: &Self::Link) -> [f32; 3] {
            link.own([*link.members[1], *link.members[0]])
        }

        fn finish(&self, own: &mut Self::Own, sum: [f32; 3]) {
            own.set(sum);
        }
    }
}

fn bad_links_are_refused(device: &Device) -> Result<()> {
    let mut set = ParticleSet::<f32>::new(device, Domain::open())?;
    let (color, other) = (set.add_column("color")?, set.add_column("other")?);
    set.add(&[[0.0; 3]; 3])?;
    for bad in [[0, 3], [2, 2]] {
        let message = set.add_links(&[[0, 1], bad]).unwrap_err().to_string();
        assert!(message.contains(&format!("{bad:?}")), "{message}");
    }
    let (links, none) = (set.add_links(&[[0, 1]])?, set.add_links(&[])?);
    for changed in [color, set.positions()] {
        let refusal = set.link_loop(&kernels::MODULE, links, kernels::Average, changed, color);
        assert!(
            refusal
                .unwrap_err()
                .to_string()
                .contains("neither the position nor")
        );
    }
    set.write(color, &[[1.0; 3], [2.0; 3], [3.0; 3]])?;
    for (links, expected) in [(links, [2.0, 1.0, 0.0]), (none, [0.0; 3])] {
        set.link_loop(&kernels::MODULE, links, kernels::Average, other, color)?;
        assert_eq!(set.to_vec(other)?, expected.map(|value| [value; 3]));
    }
    Ok(())
}

#[test]
fn bonded_pairs_are_those_of_the_shortest_paths() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let bonds = Vec::from_iter((0..seed * 2).map(|_| [random.u64(..24), random.u64(..24)]));
        // Floyd and Warshall's method.
        let mut apart = [[99; 24]; 24];
        for &[a, b] in &bonds {
            (apart[a as usize][b as usize], apart[b as usize][a as usize]) = (1, 1);
        }
        for (via, a, b) in (0..24 * 24 * 24).map(|all| (all / 576, all / 24 % 24, all % 24)) {
            apart[a][b] = apart[a][b].min(apart[a][via] + apart[via][b]);
        }
        let pairs = || (0..24u64).flat_map(|a| (a + 1..24).map(move |b| [a, b]));
        let expected = [1, 2, 3].map(|steps| {
            Vec::from_iter(pairs().filter(|&[a, b]| apart[a as usize][b as usize] == steps))
        });
        assert_eq!(bonded_pairs(&bonds), expected);
    }
}
