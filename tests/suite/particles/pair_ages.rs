//! For how many loops each pair has been in reach, as a pair column and by brute force.

use std::collections::HashMap;

use corpuscle::neighbors::Strategy;
use corpuscle::{Device, Domain, Neighbors, ParticleSet, Ranks, Result};
use example_kernels::probes::{Gait, Mingle, influence, scramble};
use fastrand::Rng;
use glam::Vec3;

use super::twins::{STILL, WALK};
use crate::spatial::neighbor_reference::{KERNELS, STRATEGIES};

/// So thin that a particle meets two images of another.
const SIDES: [f32; 3] = [9.0, 8.0, 1.5];

/// Longer than half the skin, but too short to mistake one image for another.
const LEAP: Gait = Gait {
    jump: 0.1875,
    ..WALK
};

#[derive(Clone, Copy)]
struct Guest {
    id: u64,
    position: [f32; 3],
    cutoff: f32,
    state: u32,
    counted: f64,
}

/// By the two ids and the image.
type Ages = HashMap<(u64, u64, [i32; 3]), u32>;

/// [`Mingle`] by brute force, with the pair of ids 1 and 2 excluded.
fn mingle(guests: &mut [Guest], ages: &mut Ages, gait: Gait) {
    let (before, old, sides) = (guests.to_vec(), std::mem::take(ages), Vec3::from(SIDES));
    for (a, b) in (0..before.len().pow(2)).map(|both| (both / before.len(), both % before.len())) {
        let (own, other) = (before[a], before[b]);
        let (apart, cutoff) = (
            Vec3::from(other.position) - Vec3::from(own.position),
            own.cutoff.max(other.cutoff),
        );
        let (low, high) = (
            ((-cutoff - apart) / sides).ceil(),
            ((cutoff - apart) / sides).floor(),
        );
        let along = |axis: usize| low[axis] as i32..=high[axis] as i32;
        for image in
            along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])))
        {
            let square =
                (apart + Vec3::from(image.map(|turns| turns as f32)) * sides).length_squared();
            if square < cutoff * cutoff && (a != b || image != [0; 3]) && own.id * other.id != 2 {
                let age = old.get(&(own.id, other.id, image)).unwrap_or(&0) + 1;
                ages.insert((own.id, other.id, image), age);
                guests[a].state = guests[a]
                    .state
                    .wrapping_add(influence(other.state, age, square));
                guests[b].counted += f64::from(age);
            }
        }
    }
    for guest in guests {
        guest.state = scramble(guest.state);
        gait.advance(&mut guest.position, guest.state);
    }
}

pub fn check(device: &Device, ranks: &Ranks) -> Result<()> {
    for (strategy, largest) in STRATEGIES
        .map(|each| (each, 1.0))
        .into_iter()
        .chain([(Strategy::Verlet, 6.0)])
    {
        let mut random = Rng::with_seed(1);
        let guest = |id: u64| Guest {
            id,
            position: SIDES.map(|side| random.u32(..64 * side as u32) as f32 / 64.0),
            cutoff: if id == 5 {
                largest
            } else {
                0.75 + 0.25 * (id % 2) as f32
            },
            state: id as u32,
            counted: 0.0,
        };
        let (mut guests, mut ages) = (Vec::from_iter((0..140).map(guest)), Ages::new());
        let mut set =
            ParticleSet::<f32>::split(device, Domain::orthogonal(SIDES.map(f64::from)), ranks)?;
        let (cutoff, state, counted) = (
            set.add_column("cutoff")?,
            set.add_column("state")?,
            set.add_column("counted")?,
        );
        let leaving = set.add_column("leaving")?;
        set.add(&Vec::from_iter(guests.iter().map(|guest| guest.position)))?;
        set.write(
            cutoff,
            &Vec::from_iter(guests.iter().map(|guest| guest.cutoff)),
        )?;
        set.write(
            state,
            &Vec::from_iter(guests.iter().map(|guest| guest.state)),
        )?;
        let search = set.neighbors(Neighbors::within(1.0).skin(0.25).strategy(strategy))?;
        set.use_cutoffs(search, cutoff)?;
        set.exclude(search, &[[1, 2]])?;
        let age = set.add_pair_column(search, "age")?;

        // After the calm, a leap halts many queued loops.
        for (round, gaits) in [&[WALK; 6][..], &[STILL; 9], &[LEAP, WALK, WALK], &[WALK; 3]]
            .into_iter()
            .enumerate()
        {
            for &gait in gaits {
                set.neighbor_loop(
                    &KERNELS,
                    search,
                    Mingle(gait),
                    (set.positions(), state, age, counted),
                    state,
                )?;
                mingle(&mut guests, &mut ages, gait);
            }
            match round {
                0 => {
                    set.sort_in_space(3.0)?;
                    set.add_pair_column::<[u8; 6]>(search, "later")?;
                }
                1 => set.migrate()?,
                2 => {
                    set.write(
                        leaving,
                        &Vec::from_iter(guests.iter().map(|guest| u32::from(guest.id % 7 == 0))),
                    )?;
                    set.remove(leaving)?;
                    guests.retain(|guest| guest.id % 7 != 0);
                }
                _ => {}
            }
        }
        assert_eq!(
            set.to_vec(state)?,
            Vec::from_iter(guests.iter().map(|guest| guest.state))
        );
        assert_eq!(
            set.to_vec(counted)?,
            Vec::from_iter(guests.iter().map(|guest| [guest.counted]))
        );
        assert!(set.rebuilds(search)? >= 3 && ages.values().any(|&age| age == 21));
    }
    Ok(())
}
