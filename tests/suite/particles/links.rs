//! Loops over links, against the same sums on the host.

use corpuscle::particles::bonded_pairs;
use corpuscle::{Device, Domain, ParticleSet, Ranks, Result};
use fastrand::Rng;

on_every_device!(links_follow_their_members, bad_links_are_refused);

fn links_follow_their_members(device: &Device) -> Result<()> {
    super::link_sums::check(device, &Ranks::single())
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
