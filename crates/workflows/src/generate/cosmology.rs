//! The initial conditions of a cosmological run, as a snapshot.

use std::ops::Range;
use std::path::{Path, PathBuf};

use corpuscle::cosmology::{GRAVITY_CONSTANT, LinearSpectrum};
use corpuscle::models::PerturbedLattice;
use corpuscle::{Cosmology, Real};
use corpuscle_io::snapshot::{self, Header, Piece, Units, Writer};
use corpuscle_io::table;
use rayon::prelude::*;

use super::Generated;
use crate::frame::widen;
use crate::outputs::Outputs;
use crate::{Context, Error, Precision, Result, ranks, units};

/// The usual softening is this share of the mean spacing.
const SOFTENING_PER_SPACING: f64 = 1.0 / 40.0;

/// Beyond this rms density contrast over a spacing, many particles have crossed.
const MAX_CONTRAST: f64 = 1.0;

/// Writes a lattice of dark matter, displaced by Lagrangian perturbation theory of second order. The file
/// is in Mpc/h, 10¹⁰ M☉/h and km/s, with Gadget's convention for velocities.
#[derive(Clone, Debug)]
pub struct GenerateCosmology {
    /// The particles along a side.
    pub cells: usize,
    /// The side of the box in Mpc/h.
    pub side: f64,
    /// That of the particles.
    pub redshift: f64,
    /// By default Planck's of 2018.
    pub cosmology: Cosmology,
    /// A table of k in h/Mpc and the linear P(k) at z = 0; by default Eisenstein and Hu's fit.
    pub spectrum: Option<PathBuf>,
    /// Scales the table to the cosmology's σ₈, as is always done with the fit.
    pub normalize: bool,
    /// Gives each wave just the spectrum's amplitude.
    pub fixed_amplitude: bool,
    /// Reverses the sign of every wave.
    pub paired: bool,
    /// Another seed draws other waves.
    pub seed: u64,
    /// The snapshot, `.hdf5` or `.h5`.
    pub output: PathBuf,
}

impl Default for GenerateCosmology {
    fn default() -> Self {
        Self {
            cells: 64,
            side: 100.0,
            redshift: 49.0,
            cosmology: Cosmology::default(),
            spectrum: None,
            normalize: false,
            fixed_amplitude: false,
            paired: false,
            seed: 1,
            output: PathBuf::new(),
        }
    }
}

impl GenerateCosmology {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Generated> {
        let input = self.spectrum.as_deref().unwrap_or(Path::new(""));
        Outputs::new(context, input).results([&self.output], &["hdf5", "h5"])?;
        let h = self.cosmology.hubble_parameter;
        units::check_hubble_parameter(h)?;
        let spectrum = self.linear_spectrum()?;
        let Cosmology {
            omega_matter,
            omega_lambda,
            ..
        } = self.cosmology;
        context.info(format!(
            "Ωm = {omega_matter}, ΩΛ = {omega_lambda:.6}, h = {h}, σ₈ = {:.4}",
            spectrum.sigma(8.0)
        ));
        let today = spectrum.sigma(self.side / self.cells as f64);
        let growth = self.cosmology.growth(1.0 / (1.0 + self.redshift))?.factor;
        if today * growth > MAX_CONTRAST {
            context.warn(format!(
                "the density already varies by {:.1} times its mean over a spacing, where perturbation theory \
                 fails: start at a higher --redshift",
                today * growth
            ));
        }
        let lattice = PerturbedLattice::new(self.cosmology, spectrum, self.cells, self.side);
        let lattice = lattice
            .seed(self.seed)
            .fixed_amplitude(self.fixed_amplitude)
            .paired(self.paired)
            .divided(&context.ranks);
        in_precision!(context, T => self.generate::<T>(context, &lattice))
    }

    /// The table's, or else the fit.
    pub fn linear_spectrum(&self) -> Result<LinearSpectrum> {
        let Some(path) = &self.spectrum else {
            return Ok(LinearSpectrum::eisenstein_hu(&self.cosmology)?);
        };
        let [k, power] = table::read_spectrum(path)?;
        let scale = |own: LinearSpectrum| {
            if self.normalize {
                own.with_sigma_8(self.cosmology.sigma_8)
            } else {
                Ok(own)
            }
        };
        (LinearSpectrum::table(&k, &power).and_then(scale))
            .map_err(|error| Error::from(error).within(path.display()))
    }

    fn generate<T: Real>(
        &self,
        context: &Context,
        lattice: &PerturbedLattice,
    ) -> Result<Generated> {
        let (count, a) = (self.cells.saturating_pow(3), 1.0 / (1.0 + self.redshift));
        let start = context.timed("generate", || {
            Ok::<_, Error>(lattice.at_redshift::<T>(context.device()?, self.redshift)?)
        })?;
        let download = |rows: Range<usize>| {
            let [positions, velocities] = [&start.positions, &start.velocities]
                .map(|all| all.view().slice(rows.clone())?.to_vec());
            Ok(Vec::from_iter(
                positions?
                    .into_iter()
                    .zip(velocities?)
                    .map(<[[T; 3]; 2]>::from),
            ))
        };
        let as_piece = |(_, rows): (usize, Vec<[[T; 3]; 2]>)| {
            let column = |part: usize, factor: f64| {
                rows.par_iter()
                    .with_min_len(1 << 14)
                    .map(|row| (widen(row[part]) * factor).into())
                    .collect()
            };
            let mut piece = Piece::default();
            (piece.particles.positions, piece.particles.velocities) =
                (column(0, 1.0), column(1, a.sqrt().recip()));
            (piece.particle_type, piece.particles.masses) = (1, vec![start.mass; rows.len()]);
            piece
        };

        let (mut header, mut epoch) = (Header::default(), snapshot::Cosmology::default());
        (epoch.scale_factor, epoch.redshift) = (a, self.redshift);
        epoch.hubble_parameter = Some(self.cosmology.hubble_parameter);
        (epoch.omega_matter, epoch.omega_lambda) = (
            Some(self.cosmology.omega_matter),
            Some(self.cosmology.omega_lambda),
        );
        (header.cosmology, header.time) = (Some(epoch), Some(a));
        (header.box_size, header.periodic) = (Some([self.side; 3]), Some(true));
        let Units {
            length_cm,
            mass_g,
            velocity_cm_per_s,
            ..
        } = Units::GADGET;
        header.units = Some(Units::new(1e3 * length_cm, mass_g, velocity_cm_per_s));
        header.gravity_constant = Some(GRAVITY_CONSTANT);
        let precision = Precision::of::<T>();
        let writer = Writer::new(&header).single_precision(precision == Precision::F32);
        context.timed("write", || {
            ranks::write_from_first(&context.ranks, start.positions.len(), download, |pieces| {
                writer.write_in_pieces(&self.output, &[(1, count)], pieces.map(as_piece))
            })
        })?;
        Ok(Generated {
            precision,
            particles: count,
            softening: Some(SOFTENING_PER_SPACING * self.side / self.cells as f64),
            sides: Some([self.side; 3]),
            output: Some(self.output.clone()),
            ..Generated::default()
        })
    }
}
