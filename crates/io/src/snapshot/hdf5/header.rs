//! Finds the run's parameters, wherever each code keeps them.

use hdf5::File;

use crate::hdf::attributes::Attributes;
use crate::snapshot::header::Epoch;
use crate::snapshot::part::Group;
use crate::snapshot::{Cosmology, Exponents, Format, Header, Kernel, Units, names};

/// How SWIFT names its unit of length.
const SWIFT_LENGTH: &str = "Unit length in cgs (U_L)";

/// The header, and the support radius over the stored smoothing length if that can be known.
pub fn read(
    file: &File,
    groups: &[Group],
    notes: &mut Vec<String>,
) -> hdf5::Result<(Header, Option<f64>)> {
    let group = |name| Attributes::of_group(file, name);
    let places = AttributeGroups {
        header: group("Header"),
        config: group("Config"),
        parameters: group("Parameters"),
        runtime: group("RuntimePars"),
        hydro: group("HydroScheme"),
        cosmology: group("Cosmology"),
        units: group("Units"),
        internal_units: group("InternalCodeUnits"),
        constants: group("PhysicalConstants/InternalUnits"),
    };
    let format = places.format(groups);
    let (box_size, periodic) = (places.box_size()?, places.periodic(format));
    let cosmology = places.cosmology(box_size.is_none() || periodic == Some(false), notes);
    let mut header = Header {
        format,
        box_size,
        periodic,
        walls: places.walls(),
        dimensions: places.dimensions(),
        time: places.header.number("Time"),
        cosmology,
        units: (places.units(cosmology)).or_else(|| units_of_datasets(file, groups)),
        exponents: cosmology.map_or_else(Exponents::default, |_| exponents(file, groups)),
        gravity_constant: places.gravity_constant(),
        kernel: places.kernel(),
    };
    if header.kernel.is_none() && places.are_swift_initial_conditions(groups) {
        header.kernel = Some(Kernel::CubicSpline);
    }
    let kernel_gamma = match format {
        Format::Swift => places.swift_gamma(&header, notes),
        _ => Some(1.0),
    };
    Ok((header, kernel_gamma))
}

/// The groups that hold parameters.
struct AttributeGroups {
    header: Attributes,
    config: Attributes,
    parameters: Attributes,
    runtime: Attributes,
    hydro: Attributes,
    cosmology: Attributes,
    units: Attributes,
    internal_units: Attributes,
    constants: Attributes,
}

impl AttributeGroups {
    /// A parameter that different codes keep in different groups and under different names.
    fn number(&self, names: &[&str]) -> Option<f64> {
        let places = [
            &self.header,
            &self.parameters,
            &self.runtime,
            &self.cosmology,
            &self.units,
        ];
        places.into_iter().find_map(|place| place.any_number(names))
    }

    fn format(&self, groups: &[Group]) -> Format {
        let header = &self.header;
        // Cut-outs keep little of the header, but they keep the names of datasets.
        let has_dataset = |name| groups.iter().any(|group| group.find(&[name]).is_some());
        if header.has("ExpansionFactor") {
            Format::Eagle
        } else if header.text("Code").as_deref() == Some("SWIFT")
            || self.hydro.exist()
            || self.units.has(SWIFT_LENGTH)
            || has_dataset("SmoothingLengths")
        {
            Format::Swift
        } else if header.has("GIZMO_version") || header.has("Kernel_Function_ID") {
            Format::Gizmo
        } else if self.config.has("VORONOI")
            || header.has("Git_commit") && header.has("UnitLength_in_cm")
        {
            Format::Arepo
        } else {
            Format::GadgetHdf5
        }
    }

    fn box_size(&self) -> hdf5::Result<Option<[f64; 3]>> {
        let stored = self.header.numbers("BoxSize").unwrap_or_default();
        let sides = match stored[..] {
            _ if stored.iter().all(|&side| side == 0.0) => return Ok(None),
            [side] => ["X", "Y", "Z"].map(|axis| side * self.stretch(axis)),
            [x, y] => [x, y, x.max(y)],
            [x, y, z] => [x, y, z],
            _ => [f64::NAN; 3],
        };
        // A 1-D or 2-D run may give its unused axes no extent.
        let sides = sides.map(|side| if side == 0.0 { sides[0] } else { side });
        if !sides.iter().all(|side| side.is_finite() && *side > 0.0) {
            return Err(
                format!("Header/BoxSize is {stored:?}, which is not a valid box size").into(),
            );
        }
        Ok(Some(sides))
    }

    /// AREPO lengthens an axis by a factor, and Gadget-4 shortens it by a power of two.
    fn stretch(&self, axis: &str) -> f64 {
        let factor = self.config.number(&format!("LONG_{axis}"));
        let bits = self.config.number(&format!("LONG_{axis}_BITS"));
        factor.or(bits.map(|bits| (-bits).exp2())).unwrap_or(1.0)
    }

    fn periodic(&self, format: Format) -> Option<bool> {
        let stated = self.number(&["PeriodicBoundariesOn", "InitialConditions:periodic"]);
        let built = self.config.has("PERIODIC") || self.config.has("BOX_PERIODIC");
        // Gadget-4 lists all its build options, so there a missing `PERIODIC` means an open box.
        let lists_options = format == Format::GadgetHdf5 && self.config.exist();
        (stated.map(|flag| flag != 0.0)).or((built || lists_options).then_some(built))
    }

    /// AREPO's option and GIZMO's two, for faces that reflect gas or let it out.
    fn walls(&self) -> [bool; 3] {
        let options = ["REFLECTIVE", "BOX_REFLECT", "BOX_OUTFLOW"];
        let has_wall = |axis| (options.iter()).any(|of| self.config.has(&format!("{of}_{axis}")));
        ["X", "Y", "Z"].map(has_wall)
    }

    fn dimensions(&self) -> Option<usize> {
        let stated = (self.header.number("Dimension")).or_else(|| self.hydro.number("Dimension"));
        match stated {
            Some(count) => Some(count as usize).filter(|count| (1..=3).contains(count)),
            None if self.config.has("ONEDIMS") => Some(1),
            None if self.config.has("TWODIMS") => Some(2),
            None => self.config.exist().then_some(3),
        }
    }

    fn cosmology(&self, is_isolated: bool, notes: &mut Vec<String>) -> Option<Cosmology> {
        let comoving = self.number(&["ComovingIntegrationOn", "Cosmological run"]);
        let epoch = Epoch {
            comoving: comoving.map(|flag| flag != 0.0),
            is_isolated,
            scale_factor: (self.header).any_number(&["Scale-factor", "ExpansionFactor", "Time"]),
            redshift: self.number(&["Redshift"]),
            hubble_parameter: self.number(&["HubbleParam", "h"]),
            omega_matter: self.number(&["Omega0", "Omega_Matter", "Omega_m"]),
            omega_lambda: self.number(&["OmegaLambda", "Omega_Lambda", "Omega_lambda"]),
        };
        epoch.cosmology(notes)
    }

    fn units(&self, cosmology: Option<Cosmology>) -> Option<Units> {
        let named = |names: [&str; 3]| {
            let [length, mass, velocity] = names.map(|name| self.number(&[name]));
            plausible([length?, mass?, velocity?])
        };
        let gadget = named([
            "UnitLength_in_cm",
            "UnitMass_in_g",
            "UnitVelocity_in_cm_per_s",
        ]);
        // GIZMO divides its units of length and mass by h before it writes them. Without a
        // cosmology there is no h for callers to divide by, so there they stay as written.
        let h = cosmology.and_then(|of| of.hubble_parameter).unwrap_or(1.0);
        let gizmo = named([
            "UnitLength_In_CGS",
            "UnitMass_In_CGS",
            "UnitVelocity_In_CGS",
        ])
        .map(|of| Units::new(of.length_cm * h, of.mass_g * h, of.velocity_cm_per_s));
        gadget.or(gizmo).or_else(|| swift_units(&self.units))
    }

    fn gravity_constant(&self) -> Option<f64> {
        // "Inits" is GIZMO's own spelling.
        let names = [
            "GravityConstantInternal",
            "Gravitational_Constant_In_Code_Inits",
        ];
        let stated = (names.iter()).find_map(|name| self.number(&[name]).filter(|&g| g > 0.0));
        stated.or_else(|| {
            // SWIFT gives G in the units of the run, and may write snapshots in others.
            let internal = self.constants.number("newton_G").filter(|&g| g > 0.0)?;
            let units = swift_units(&self.units).zip(swift_units(&self.internal_units));
            let ratio = units.map(|(file, run)| file.gravity_constant() / run.gravity_constant());
            Some(internal * ratio.unwrap_or(1.0))
        })
    }

    /// Initial conditions name no kernel, and are made for SWIFT's default. A cut-out of a
    /// snapshot names none either, but keeps the epoch and the plural names of datasets.
    fn are_swift_initial_conditions(&self, groups: &[Group]) -> bool {
        let has_dataset = |name| groups.iter().any(|group| group.find(&[name]).is_some());
        let has_epoch = self.header.has("Scale-factor") || self.header.has("Redshift");
        self.units.has(SWIFT_LENGTH)
            && !self.hydro.exist()
            && (has_dataset("SmoothingLength") || (has_dataset("SmoothingLengths") && !has_epoch))
    }

    fn kernel(&self) -> Option<Kernel> {
        let name = (self.hydro.text("Kernel function")).or_else(|| self.header.text("Kernel"));
        if let Some(name) = name {
            return Kernel::named(&name);
        }
        match self.header.number("Kernel_Function_ID").map(|id| id as u32) {
            Some(3) => Some(Kernel::CubicSpline),
            Some(4) => Some(Kernel::QuarticSpline),
            Some(5) => Some(Kernel::QuinticSpline),
            Some(6) => Some(Kernel::WendlandC2),
            Some(7) => Some(Kernel::WendlandC4),
            Some(9) => Some(Kernel::WendlandC6),
            _ if self.config.has("WENDLAND_C2_KERNEL") => Some(Kernel::WendlandC2),
            _ if self.config.has("WENDLAND_C4_KERNEL") => Some(Kernel::WendlandC4),
            _ if self.config.has("WENDLAND_C6_KERNEL") => Some(Kernel::WendlandC6),
            _ => None,
        }
    }

    fn swift_gamma(&self, header: &Header, notes: &mut Vec<String>) -> Option<f64> {
        let stated = self
            .hydro
            .number("Kernel gamma")
            .filter(|&gamma| gamma > 0.0);
        stated.or_else(|| {
            let (kernel, dimensions) = (header.kernel?, header.dimensions.unwrap_or(3));
            let gamma = kernel.gamma(dimensions)?;
            notes.push(format!(
                "the file has no kernel gamma; by default support radii are {gamma} times the \
                 smoothing lengths, as for SWIFT's {kernel} in {dimensions}-D"
            ));
            Some(gamma)
        })
    }
}

fn swift_units(group: &Attributes) -> Option<Units> {
    let length = group.number(SWIFT_LENGTH)?;
    let mass = group.number("Unit mass in cgs (U_M)")?;
    plausible([
        length,
        mass,
        length / group.number("Unit time in cgs (U_t)")?,
    ])
}

/// What `read` finds in the attributes of the first dataset that goes by one of `names`.
fn of_dataset<V>(
    file: &File,
    groups: &[Group],
    names: &[&str],
    read: fn(Attributes) -> Option<V>,
) -> Option<V> {
    groups.iter().find_map(|group| {
        let dataset = file.dataset(&group.label(group.find(names)?)).ok()?;
        read(Attributes::of(&dataset))
    })
}

fn exponents(file: &File, groups: &[Group]) -> Exponents {
    let of = |names| {
        of_dataset(file, groups, names, |attributes| {
            let a =
                attributes.any_number(&["a_scaling", "aexp-scale-exponent", "a-scale exponent"])?;
            let h =
                attributes.any_number(&["h_scaling", "h-scale-exponent", "h-scale exponent"])?;
            (a.is_finite() && h.is_finite()).then_some([a, h])
        })
    };
    Exponents {
        length: of(names::POSITIONS),
        mass: of(names::MASSES),
        velocity: of(names::VELOCITIES),
        density: of(names::synonyms("Density")),
        internal_energy: of(names::synonyms("InternalEnergy")),
    }
}

/// Cut-outs often lose the groups with the units, but keep each dataset's factor to cgs.
fn units_of_datasets(file: &File, groups: &[Group]) -> Option<Units> {
    let factor = |names| {
        of_dataset(file, groups, names, |attributes| {
            attributes.any_number(&[
                "to_cgs",
                "CGSConversionFactor",
                "Conversion factor to CGS (not including cosmological corrections)",
            ])
        })
    };
    plausible([
        factor(names::POSITIONS)?,
        factor(names::MASSES)?,
        factor(names::VELOCITIES)?,
    ])
}

fn plausible(units @ [length, mass, velocity]: [f64; 3]) -> Option<Units> {
    let positive = units.iter().all(|unit| unit.is_finite() && *unit > 0.0);
    positive.then_some(Units::new(length, mass, velocity))
}
