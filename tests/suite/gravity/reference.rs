//! Gravity by brute force in `f64`, sharing no code with the library.

use corpuscle::{Body, Real};
use glam::DVec3;
use rayon::prelude::*;

pub type Field = Vec<(DVec3, f64)>;

/// The library's accelerations and potentials.
pub type Found<T> = (Vec<[T; 3]>, Vec<T>);

pub fn wide<T: Real>(vector: [T; 3]) -> DVec3 {
    vector.map(T::to_f64).into()
}

/// The acceleration and potential at `here`, for G = 1, from all sources but `skip`.
pub fn at<T: Real>(
    here: [T; 3],
    sources: &[Body<T>],
    skip: Option<usize>,
    softening: f64,
) -> (DVec3, f64) {
    let (mut acceleration, mut potential) = (DVec3::ZERO, 0.0);
    for (index, source) in sources.iter().enumerate() {
        let separation = wide(source.position) - wide(here);
        let distance = (separation.length_squared() + softening * softening).sqrt();
        if Some(index) != skip && distance > 0.0 {
            acceleration += source.mass.to_f64() / distance.powi(3) * separation;
            potential -= source.mass.to_f64() / distance;
        }
    }
    (acceleration, potential)
}

pub fn field<T: Real>(bodies: &[Body<T>], softening: f64) -> Field {
    field_of(bodies, &Vec::from_iter(0..bodies.len()), softening)
}

pub fn field_of<T: Real>(bodies: &[Body<T>], chosen: &[usize], softening: f64) -> Field {
    let of_body = |&index: &usize| at(bodies[index].position, bodies, Some(index), softening);
    chosen.par_iter().map(of_body).collect()
}

pub fn field_at<T: Real>(targets: &[[T; 3]], sources: &[Body<T>], softening: f64) -> Field {
    let at_target = |&target: &[T; 3]| at(target, sources, None, softening);
    targets.par_iter().map(at_target).collect()
}

/// The sum of the magnitudes of the pulls at `here`.
pub fn gross_pull<T: Real>(here: [T; 3], sources: &[Body<T>], softening: f64) -> f64 {
    let mut sum = 0.0;
    for source in sources {
        let squared = wide(source.position).distance_squared(wide(here));
        if squared > 0.0 {
            let softened = squared + softening * softening;
            sum += source.mass.to_f64() * (squared / softened).sqrt() / softened;
        }
    }
    sum
}

/// ‖found − exact‖ / ‖exact‖, and 0 if they are equal.
pub fn relative_l2(pairs: impl Iterator<Item = (DVec3, DVec3)>) -> f64 {
    let (miss, size) = pairs.fold((0.0, 0.0), |(miss, size), (found, exact)| {
        (
            miss + found.distance_squared(exact),
            size + exact.length_squared(),
        )
    });
    if miss == 0.0 {
        0.0
    } else {
        (miss / size).sqrt()
    }
}

pub fn tolerance<T>() -> f64 {
    if size_of::<T>() == 4 { 2e-6 } else { 1e-14 }
}

#[track_caller]
pub fn assert_accelerations<T: Real>(found: &[[T; 3]], exact: &Field, case: &str) {
    assert_eq!(found.len(), exact.len(), "{case}");
    let error = relative_l2(
        found
            .iter()
            .zip(exact)
            .map(|(found, exact)| (wide(*found), exact.0)),
    );
    assert!(
        error <= tolerance::<T>(),
        "{case}, {}: accelerations are off by {error:e}",
        T::NAME
    );
}

/// Potentials have no cancellation, so each one is held to the tolerance.
#[track_caller]
pub fn assert_field<T: Real>((accelerations, potentials): &Found<T>, exact: &Field, case: &str) {
    assert_accelerations(accelerations, exact, case);
    assert_eq!(potentials.len(), exact.len(), "{case}");
    for (index, (found, (_, exact))) in potentials.iter().zip(exact).enumerate() {
        let close = (found.to_f64() - exact).abs() <= 2.0 * tolerance::<T>() * exact.abs();
        assert!(
            close,
            "{case}, {}: potential {index} is {found}, not {exact}",
            T::NAME
        );
    }
}

/// Unequal masses in a cube around the origin.
pub fn cloud<T: Real>(count: usize, seed: u64) -> Vec<Body<T>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let body = |_| {
        let position = [(); 3].map(|()| T::from_f64(2.0 * random.f64() - 1.0));
        Body::new(position, T::from_f64(0.5 + random.f64()))
    };
    (0..count).map(body).collect()
}
