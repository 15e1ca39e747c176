//! The initial conditions of a universe.

use corpuscle::Cosmology;
use corpuscle::cosmology::LinearSpectrum;
use corpuscle::models::PerturbedLattice;
use pyo3::prelude::*;

use crate::array::Array;
use crate::error::Result;
use crate::session::Session;

/// Ωm, ΩΛ, Ωb, h, nₛ and σ₈.
pub type Parameters = [f64; 6];

pub fn cosmology(
    [
        omega_matter,
        omega_lambda,
        omega_baryon,
        hubble_parameter,
        spectral_index,
        sigma_8,
    ]: Parameters,
) -> Cosmology {
    Cosmology {
        omega_matter,
        omega_lambda,
        omega_baryon,
        hubble_parameter,
        spectral_index,
        sigma_8,
    }
}

pub const PLANCK_2018: Parameters = {
    let Cosmology {
        omega_matter,
        omega_lambda,
        omega_baryon,
        hubble_parameter,
        spectral_index,
        sigma_8,
    } = Cosmology::PLANCK_2018;
    [
        omega_matter,
        omega_lambda,
        omega_baryon,
        hubble_parameter,
        spectral_index,
        sigma_8,
    ]
};

#[derive(FromPyObject)]
pub struct Lattice {
    cosmology: Parameters,
    spectrum: Option<[Vec<f64>; 2]>,
    cells: usize,
    side: f64,
    redshift: f64,
    seed: u64,
    fixed_amplitude: bool,
    paired: bool,
}

/// Returns the mass of a particle.
#[pyfunction]
pub fn initial_conditions(
    py: Python,
    session: &Session,
    lattice: Lattice,
    outputs: (Array, Array),
) -> Result<f64> {
    let (mut positions, mut velocities) = outputs;
    let cosmology = cosmology(lattice.cosmology);
    let spectrum = match &lattice.spectrum {
        Some([k, power]) => LinearSpectrum::table(k, power)?,
        None => LinearSpectrum::eisenstein_hu(&cosmology)?,
    };
    let settings =
        PerturbedLattice::new(cosmology, spectrum, lattice.cells, lattice.side).seed(lattice.seed);
    let settings = settings
        .fixed_amplitude(lattice.fixed_amplitude)
        .paired(lattice.paired);
    session.run(py, |device, _| {
        in_precision_of!(positions, T => {
            let start = settings.at_redshift::<T>(device, lattice.redshift)?;
            for (to, from) in [(&mut positions, &start.positions), (&mut velocities, &start.velocities)] {
                let mut to = to.output(device)?;
                to.view_mut().copy_from(from.view())?;
                to.finish()?;
            }
            Ok(start.mass)
        })
    })
}
