//! The transfer function of Eisenstein and Hu (1998, ApJ 496, 605), with the baryons' oscillations.
//! The numbers in brackets are those of their equations.

use std::f64::consts::E;

use super::Cosmology;

/// The temperature of the microwave background, over 2.7 K.
const THETA: f64 = 2.7255 / 2.7;

/// T(k), for k in h/Mpc.
pub(super) fn transfer(cosmology: &Cosmology) -> impl Fn(f64) -> f64 {
    let h = cosmology.hubble_parameter;
    let (matter, baryons) = (
        cosmology.omega_matter * h * h,
        cosmology.omega_baryon * h * h,
    );
    let share = baryons / matter;

    // Equality of matter and radiation, and the end of the baryons' drag (2 to 7).
    let (z_equal, k_equal) = (
        2.5e4 * matter / THETA.powi(4),
        7.46e-2 * matter / THETA.powi(2),
    );
    let b1 = 0.313 * matter.powf(-0.419) * (1.0 + 0.607 * matter.powf(0.674));
    let z_drag = 1291.0 * matter.powf(0.251) / (1.0 + 0.659 * matter.powf(0.828))
        * (1.0 + b1 * baryons.powf(0.238 * matter.powf(0.223)));
    let [r_equal, r_drag] = [z_equal, z_drag].map(|z| 31.5e3 * baryons / THETA.powi(4) / z);
    let logarithm =
        (((1.0 + r_drag).sqrt() + (r_drag + r_equal).sqrt()) / (1.0 + r_equal.sqrt())).ln();
    let horizon = 2.0 / (3.0 * k_equal) * (6.0 / r_equal).sqrt() * logarithm;
    let k_silk = 1.6 * baryons.powf(0.52) * matter.powf(0.73) * (1.0 + (10.4 * matter).powf(-0.95));

    // The dark matter's suppression and shift (11, 12).
    let a1 = (46.9 * matter).powf(0.670) * (1.0 + (32.1 * matter).powf(-0.532));
    let a2 = (12.0 * matter).powf(0.424) * (1.0 + (45.0 * matter).powf(-0.582));
    let alpha_dark = a1.powf(-share) * a2.powf(-share.powi(3));
    let b1 = 0.944 / (1.0 + (458.0 * matter).powf(-0.708));
    let beta_dark = 1.0 / (1.0 + b1 * ((1.0 - share).powf((0.395 * matter).powf(-0.0266)) - 1.0));

    // The baryons' (14, 15, 23, 24).
    let y = (1.0 + z_equal) / (1.0 + z_drag);
    let root = (1.0 + y).sqrt();
    let growth = y * (-6.0 * root + (2.0 + 3.0 * y) * ((root + 1.0) / (root - 1.0)).ln());
    let alpha_baryon = 2.07 * k_equal * horizon * (1.0 + r_drag).powf(-0.75) * growth;
    let beta_baryon = 0.5 + share + (3.0 - 2.0 * share) * (17.2 * matter).hypot(1.0);
    let beta_node = 8.41 * matter.powf(0.435);

    move |k| {
        let (q, ks) = (k * h / (13.41 * k_equal), k * h * horizon);
        // Without pressure (19, 20).
        let smooth = |alpha: f64, beta: f64| {
            let logarithm = (E + 1.8 * beta * q).ln();
            logarithm / (logarithm + (14.2 / alpha + 386.0 / (1.0 + 69.9 * q.powf(1.08))) * q * q)
        };
        // (17, 18, 21, 22)
        let mix = 1.0 / (1.0 + (ks / 5.4).powi(4));
        let dark = mix * smooth(1.0, beta_dark) + (1.0 - mix) * smooth(alpha_dark, beta_dark);
        let damped =
            alpha_baryon / (1.0 + (beta_baryon / ks).powi(3)) * (-(k * h / k_silk).powf(1.4)).exp();
        let phase = ks / (1.0 + (beta_node / ks).powi(3)).cbrt();
        let baryon = (smooth(1.0, 1.0) / (1.0 + (ks / 5.2).powi(2)) + damped) * phase.sin() / phase;
        share * baryon + (1.0 - share) * dark
    }
}
