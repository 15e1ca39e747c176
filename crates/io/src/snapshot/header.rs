//! What a snapshot says about its run.

use std::fmt;

/// CODATA 2018, in cm³ g⁻¹ s⁻².
const GRAVITY_CONSTANT_CGS: f64 = 6.6743e-8;

/// The parameters of the run, as a snapshot stores them. Those it does not store are `None`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// The file format, and for HDF5 the code whose conventions it follows.
    pub format: Format,
    /// The sides of the box, which starts at the origin. Particles may lie outside it.
    pub box_size: Option<[f64; 3]>,
    /// Whether the box is periodic along the axes without walls. A box alone does not imply that.
    pub periodic: Option<bool>,
    /// The axes whose faces are walls, and so are never periodic. If that is all of the run's
    /// axes, `periodic` is `Some(false)`.
    pub walls: [bool; 3],
    /// 1, 2 or 3.
    pub dimensions: Option<usize>,
    /// The time as stored: in cosmological runs of all codes but SWIFT, the scale factor.
    pub time: Option<f64>,
    /// Present only if the coordinates are comoving.
    pub cosmology: Option<Cosmology>,
    /// The units, without factors of a or h. In cosmological runs of all codes but SWIFT, lengths
    /// and masses are in these units divided by h.
    pub units: Option<Units>,
    /// Those that the datasets of a cosmological run state.
    pub exponents: Exponents,
    /// G in the file's units, where the file states it. It may differ from what the units imply.
    pub gravity_constant: Option<f64>,
    /// The SPH kernel that the file names, or else the default of its code.
    pub kernel: Option<Kernel>,
}

/// A file format, and for HDF5 the code whose conventions it follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// HDF5 of Gadget-2, 3 or 4, and any HDF5 file not recognized as another code's.
    #[default]
    GadgetHdf5,
    /// HDF5 of GIZMO.
    Gizmo,
    /// HDF5 of AREPO, Illustris and TNG.
    Arepo,
    /// HDF5 of SWIFT.
    Swift,
    /// HDF5 of EAGLE.
    Eagle,
    /// Gadget's binary format 1, whose blocks have no labels.
    GadgetBinary1,
    /// Gadget's binary format 2, whose blocks have labels.
    GadgetBinary2,
}

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::GadgetHdf5 => "Gadget HDF5",
            Self::Gizmo => "GIZMO HDF5",
            Self::Arepo => "AREPO HDF5",
            Self::Swift => "SWIFT HDF5",
            Self::Eagle => "EAGLE HDF5",
            Self::GadgetBinary1 => "Gadget binary format 1",
            Self::GadgetBinary2 => "Gadget binary format 2",
        })
    }
}

/// The epoch and the parameters of a cosmological run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Cosmology {
    /// The scale factor a.
    pub scale_factor: f64,
    /// The redshift z.
    pub redshift: f64,
    /// h, the Hubble constant over 100 km/s/Mpc.
    pub hubble_parameter: Option<f64>,
    /// The density parameter of matter today.
    pub omega_matter: Option<f64>,
    /// The density parameter of dark energy today.
    pub omega_lambda: Option<f64>,
}

/// The powers of a and of h that make a stored quantity physical, as its dataset's attributes give them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are named for the quantities")]
pub struct Exponents {
    pub length: Option<[f64; 2]>,
    pub mass: Option<[f64; 2]>,
    pub velocity: Option<[f64; 2]>,
    pub density: Option<[f64; 2]>,
    pub internal_energy: Option<[f64; 2]>,
}

/// The file's units in cgs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Units {
    /// The unit of length.
    pub length_cm: f64,
    /// The unit of mass.
    pub mass_g: f64,
    /// The unit of velocity.
    pub velocity_cm_per_s: f64,
}

impl Units {
    /// Gadget's usual units: kpc, 10¹⁰ solar masses and km/s.
    pub const GADGET: Self = Self::new(3.085678e21, 1.989e43, 1e5);

    /// Units from their values in cgs.
    pub const fn new(length_cm: f64, mass_g: f64, velocity_cm_per_s: f64) -> Self {
        Self {
            length_cm,
            mass_g,
            velocity_cm_per_s,
        }
    }

    /// G in these units, from 6.6743e-8 in cgs.
    pub fn gravity_constant(&self) -> f64 {
        GRAVITY_CONSTANT_CGS * self.mass_g / (self.length_cm * self.velocity_cm_per_s.powi(2))
    }
}

/// An SPH kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernel {
    /// The M4 spline.
    CubicSpline,
    /// The M5 spline.
    QuarticSpline,
    /// The M6 spline.
    QuinticSpline,
    /// Wendland's C2 function.
    WendlandC2,
    /// Wendland's C4 function.
    WendlandC4,
    /// Wendland's C6 function.
    WendlandC6,
}

impl Kernel {
    /// The kernel whose name starts `text`, as in SWIFT's "Cubic spline (M4)".
    pub(super) fn named(text: &str) -> Option<Self> {
        use Kernel::*;
        let splines = [CubicSpline, QuarticSpline, QuinticSpline];
        let mut all = splines
            .into_iter()
            .chain([WendlandC2, WendlandC4, WendlandC6]);
        all.find(|kernel| (text.to_lowercase()).starts_with(&kernel.to_string().to_lowercase()))
    }

    /// Support radius over SWIFT's smoothing length (Dehnen & Aly 2012).
    pub(super) fn gamma(self, dimensions: usize) -> Option<f64> {
        let [one, two, three] = match self {
            Self::CubicSpline => [Some(1.732051), Some(1.778002), Some(1.825742)],
            Self::QuarticSpline => [Some(1.936492), Some(1.977173), Some(2.018932)],
            Self::QuinticSpline => [Some(2.121321), Some(2.158131), Some(2.195775)],
            Self::WendlandC2 => [Some(1.620185), Some(1.897367), Some(1.936492)],
            Self::WendlandC4 => [None, Some(2.171239), Some(2.207940)],
            Self::WendlandC6 => [None, Some(2.415230), Some(2.449490)],
        };
        match dimensions {
            1 => one,
            2 => two,
            _ => three,
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::CubicSpline => "cubic spline",
            Self::QuarticSpline => "quartic spline",
            Self::QuinticSpline => "quintic spline",
            Self::WendlandC2 => "Wendland C2",
            Self::WendlandC4 => "Wendland C4",
            Self::WendlandC6 => "Wendland C6",
        })
    }
}

/// The header values that show whether a run is cosmological.
pub(super) struct Epoch {
    /// The file's own flag, if it has one.
    pub comoving: Option<bool>,
    /// Whether the file has no box, or says that it is not periodic.
    pub is_isolated: bool,
    /// The scale factor, or else the time, which in Gadget's cosmological runs is the scale factor.
    pub scale_factor: Option<f64>,
    pub redshift: Option<f64>,
    pub hubble_parameter: Option<f64>,
    pub omega_matter: Option<f64>,
    pub omega_lambda: Option<f64>,
}

impl Epoch {
    pub(super) fn cosmology(&self, notes: &mut Vec<String>) -> Option<Cosmology> {
        // Headers hold zeros for what their writer did not know.
        let known = |value: Option<f64>| value.filter(|value| value.is_finite() && *value > 0.0);
        let (stored_scale, omega_matter) = (known(self.scale_factor), known(self.omega_matter));
        let redshift = (self.redshift.filter(|z| z.is_finite() && *z > -1.0))
            .or(self.comoving.and(stored_scale).map(|a| 1.0 / a - 1.0))?;
        let matching_scale = stored_scale.filter(|a| (a * (1.0 + redshift) - 1.0).abs() < 1e-3);
        // Two of these signs are required, because each alone also occurs in other runs.
        let is_in_the_past = redshift > 1e-6;
        let signs = [
            matching_scale.is_some(),
            is_in_the_past,
            omega_matter.is_some(),
        ];
        // An isolated run passes time 1 at redshift 0, and often has a left-over matter density.
        let likely = signs.into_iter().filter(|&sign| sign).count() >= 2
            && (is_in_the_past || !self.is_isolated);
        if !self.comoving.unwrap_or(likely) {
            return None;
        }
        if self.comoving.is_none() {
            notes.push(format!(
                "the run is assumed to be cosmological, at redshift {redshift:.3}, from the time, \
                 redshift and matter density in its header"
            ));
        }
        Some(Cosmology {
            scale_factor: matching_scale.unwrap_or(1.0 / (1.0 + redshift)),
            redshift,
            hubble_parameter: known(self.hubble_parameter),
            omega_matter,
            omega_lambda: omega_matter.and(self.omega_lambda),
        })
    }
}
