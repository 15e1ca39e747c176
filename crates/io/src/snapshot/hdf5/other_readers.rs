//! What pynbody and yt need besides Gadget's header, to give a cosmological snapshot its units.

use hdf5::File;

use crate::hdf;
use crate::hdf::attributes::write_scalar;
use crate::snapshot::{Header, Units};

/// 1/H₀ for h = 1.
const HUBBLE_TIME_IN_GYR: f64 = 9.777_922;

/// The header, the parameters and the particles have been written.
pub fn describe_cosmology(file: &File, header: &Header) -> hdf5::Result<()> {
    let Some(own) = header.cosmology else {
        return Ok(());
    };
    let (Some(matter), Some(lambda), Some([side, ..])) =
        (own.omega_matter, own.omega_lambda, header.box_size)
    else {
        return Ok(());
    };
    // pynbody looks for these where Gadget-4 has them.
    let (h, parameters) = (
        own.hubble_parameter.unwrap_or(1.0),
        file.group("Parameters")?,
    );
    for (name, value) in [
        ("BoxSize", side),
        ("Omega0", matter),
        ("OmegaLambda", lambda),
        ("HubbleParam", h),
    ] {
        write_scalar(&parameters, name, value)?;
    }

    // yt assumes Gadget's usual units, unless the file has the further parts of Gadget-3's in OWLS.
    let Some(Units {
        length_cm,
        mass_g,
        velocity_cm_per_s: speed,
    }) = header.units.filter(|&units| units != Units::GADGET)
    else {
        return Ok(());
    };
    let units = hdf::create_group(file, "Units")?;
    for (name, value) in [
        ("UnitLength_in_cm", length_cm),
        ("UnitMass_in_g", mass_g),
        ("UnitVelocity_in_cm_per_s", speed),
        ("UnitTime_in_s", length_cm / speed),
        ("UnitEnergy_in_cgs", mass_g * speed * speed),
    ] {
        write_scalar(&units, name, value)?;
    }
    hdf::create_group(file, "Constants")?;
    write_scalar(
        &*file.group("Header")?,
        "Time_GYR",
        HUBBLE_TIME_IN_GYR / h * age(own.scale_factor, matter, lambda),
    )?;
    let types = file
        .member_names()?
        .into_iter()
        .filter(|name| name.starts_with("PartType"));
    for group in types.map(|name| file.group(&name)) {
        let group = group?;
        if !group.link_exists("Mass") {
            group.link_hard("Masses", "Mass")?;
        }
    }
    Ok(())
}

/// H₀ t = ∫ da/(aE), by the midpoint rule in √a.
fn age(scale_factor: f64, matter: f64, lambda: f64) -> f64 {
    const STEPS: u32 = 10_000;
    let step = scale_factor.sqrt() / f64::from(STEPS);
    let term = |index: u32| {
        let a = (step * (f64::from(index) + 0.5)).powi(2);
        2.0 * a / (matter + (1.0 - matter - lambda) * a + lambda * a.powi(3)).sqrt()
    };
    step * (0..STEPS).map(term).sum::<f64>()
}

#[test]
fn the_age_is_that_of_the_closed_form() {
    let exact = 2.0 / (3.0 * 0.7f64.sqrt()) * (0.7f64 / 0.3 / 8.0).sqrt().asinh();
    assert!((age(0.5, 0.3, 0.7) - exact).abs() < 1e-8);
}
