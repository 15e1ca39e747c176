//! Halos whose particles lie on several ranks, against one process.

use anyhow::Result;
use corpuscle::groups::Overdensity;
use corpuscle::{Device, Ranks, Real, models};

use crate::divided_gravity::uneven_share;

checks!(divided_spheres_match_one_process);

fn divided_spheres_match_one_process(device: &Device, ranks: &Ranks) -> Result<()> {
    fn case<T: Real>(device: &Device, ranks: &Ranks) -> Result<()> {
        let bodies = models::plummer::<T>(500, 3)?.bodies;
        let centers = [[0.0; 3], [0.5, 0.0, -0.5]].map(|at| at.map(T::from_f64));
        let spheres = |device: &Device, ranks: &Ranks| {
            let own = device.upload(&bodies[uneven_share(ranks, bodies.len())])?;
            let particles = (own.view().positions(), own.view().masses());
            Overdensity::new(0.05).spheres_divided(ranks, particles, &centers, &[0.5; 2])
        };
        let whole = spheres(&Device::cpu(), &Ranks::single())?;
        for (found, whole) in spheres(device, ranks)?.into_iter().zip(whole) {
            assert!(whole.mass > 0.3, "{whole:?}");
            assert!(
                (found.mass - whole.mass).abs() < 1e-6,
                "{found:?} {whole:?}"
            );
        }
        Ok(())
    }
    case::<f32>(device, ranks)?;
    case::<f64>(device, ranks)
}
