//! Molecular dynamics.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use corpuscle::md::{
    self, Atoms, Barostat, Buckingham, Curve, Dynamics, ForceField, LennardJones, Morse,
    PairPotential, Tabulated,
};
use corpuscle::{Device, Real};
use corpuscle_workflows::Precision;
use corpuscle_workflows::md::{AnySimulation, Md, Pressure, Units};
use pyo3::prelude::*;

use super::{Either, Held};
use crate::array::Array;
use crate::error::{Result, invalid};
use crate::session::{self, Session};
use crate::settings::{Cell, MIXINGS, TRUNCATIONS, choose, domain};

/// Atoms in motion.
#[pyclass(module = "corpuscle._native")]
pub struct Molecules(Held<md::Simulation<f32>, md::Simulation<f64>>, Terms);

/// What it takes to speak in the caller's terms.
#[derive(Clone, Default)]
struct Terms {
    units: Units,
    /// That of the simulation.
    origin: [f64; 3],
    /// The caller's type for each of the simulation's.
    types: Vec<u32>,
}

#[derive(FromPyObject)]
pub struct Model {
    cell: Cell,
    cutoff: f64,
    /// Each type's mass, and its ε and σ.
    masses: Vec<f64>,
    lennard_jones: Vec<[f64; 2]>,
    /// For all pairs in place of that: A, ρ and C; or D, a and r₀.
    buckingham: Option<[f64; 3]>,
    morse: Option<[f64; 3]>,
    /// Or distances and energies for pairs of types.
    tables: Vec<([u32; 2], Vec<f64>, Vec<f64>)>,
    mixing: String,
    truncation: String,
    tail_corrections: bool,
    frozen: Vec<bool>,
}

#[derive(FromPyObject)]
pub struct Course {
    dt: Option<f64>,
    temperature: Option<f64>,
    langevin: Option<f64>,
    rescale: Option<f64>,
    friction: Option<f64>,
    /// None, one, or one for each axis.
    pressure: Vec<Option<f64>>,
    seed: u64,
}

impl Course {
    fn pressure(&self) -> Option<Pressure> {
        match self.pressure[..] {
            [x, y, z] => Some(Pressure::ByAxis([x, y, z])),
            _ => self
                .pressure
                .first()
                .copied()
                .flatten()
                .map(Pressure::Isotropic),
        }
    }

    fn dynamics(&self) -> Dynamics {
        let (dynamics, rate) = (
            Dynamics::new(self.dt.unwrap_or(0.005)),
            self.friction.unwrap_or(1.0),
        );
        let dynamics = match (self.langevin, self.rescale) {
            (Some(temperature), _) => dynamics.langevin(temperature, rate, self.seed),
            (_, Some(temperature)) => dynamics.rescaling(temperature, rate, self.seed),
            _ => dynamics,
        };
        match self.pressure() {
            None => dynamics,
            Some(Pressure::Isotropic(pressure)) => dynamics.barostat(Barostat::isotropic(pressure)),
            Some(Pressure::ByAxis(pressures)) => dynamics.barostat(Barostat::by_axis(pressures)),
        }
    }
}

/// A force field in LAMMPS's files.
#[derive(FromPyObject)]
pub struct Files {
    data: PathBuf,
    settings: Vec<PathBuf>,
    ewald_tolerance: Option<f64>,
    rigid_water: bool,
    fix_hydrogen: bool,
    frozen: Vec<String>,
    is_double: Option<bool>,
    will_move: bool,
}

impl Model {
    fn start<T: Real>(
        &self,
        device: &Device,
        course: &Course,
        [positions, velocities, types]: &[Array; 3],
    ) -> Result<Box<md::Simulation<T>>> {
        let mut atoms = Atoms::new(domain(self.cell), positions.to_vec()?);
        (atoms.velocities, atoms.types) = (velocities.to_vec()?, types.to_vec()?);
        atoms.masses.clone_from(&self.masses);
        atoms.frozen = self
            .frozen
            .iter()
            .map(|&is_frozen| [is_frozen; 3])
            .collect();
        if let Some(temperature) = course.temperature {
            atoms.thermalize(temperature, course.seed)?;
        }
        let (mixing, on) = (
            choose("mixing", MIXINGS, &self.mixing)?,
            (device, course, &atoms),
        );
        if let Some([a, rho, c]) = self.buckingham {
            self.start_with(on, ForceField::new(Buckingham::new(a, rho, c), self.cutoff))
        } else if let Some([depth, a, distance]) = self.morse {
            self.start_with(
                on,
                ForceField::new(Morse::new(depth, a, distance), self.cutoff),
            )
        } else if self.tables.is_empty() {
            self.start_with(
                on,
                ForceField::<LennardJones<T>>::lennard_jones(
                    &self.lennard_jones,
                    mixing,
                    self.cutoff,
                )?,
            )
        } else {
            let mut field = ForceField::by_pairs();
            for (types, distances, energies) in &self.tables {
                field = field.pair(
                    *types,
                    Tabulated::new(Curve::new(distances, energies)?),
                    self.cutoff,
                );
            }
            self.start_with(on, field)
        }
    }

    fn start_with<T: Real, P: PairPotential<T>>(
        &self,
        (device, course, atoms): (&Device, &Course, &Atoms<T>),
        field: ForceField<P>,
    ) -> Result<Box<md::Simulation<T>>> {
        let field = field
            .truncation(choose("truncation", TRUNCATIONS, &self.truncation)?)
            .tail_corrections(self.tail_corrections);
        Ok(Box::new(course.dynamics().start(device, &field, atoms)?))
    }
}

/// What Python needs to know of the atoms that were read.
#[derive(IntoPyObject)]
struct Read {
    units: String,
    is_double: bool,
    ids: Vec<u64>,
    types: Vec<u32>,
    type_names: Vec<String>,
    notes: Vec<String>,
}

#[derive(IntoPyObject)]
struct Measurement {
    energy: f64,
    kinetic_energy: f64,
    potential_energy: f64,
    temperature: f64,
    pressure: Option<f64>,
    momentum: [f64; 3],
    pressure_tensor: Option<[[f64; 3]; 3]>,
    volume: Option<f64>,
    virial: f64,
}

#[pymethods]
impl Molecules {
    #[new]
    fn new(
        py: Python,
        session: &Session,
        model: Model,
        course: Course,
        arrays: [Array; 3],
    ) -> Result<Self> {
        session.run(py, |device, _| {
            let simulation = match arrays[0].is_double() {
                true => Either::Double(model.start(device, &course, &arrays)?),
                false => Either::Single(model.start(device, &course, &arrays)?),
            };
            let types = (0..model.masses.len() as u32).collect();
            Ok(Self(
                Mutex::new((simulation, device.clone())),
                Terms {
                    types,
                    ..Terms::default()
                },
            ))
        })
    }

    #[staticmethod]
    fn read(py: Python, session: &Session, files: Files, course: Course) -> Result<(Self, Read)> {
        let mut job = Md {
            input: files.data.into(),
            steps: files.will_move.into(),
            dt: course.dt,
            temperature: course.temperature,
            langevin: course.langevin,
            rescale: course.rescale,
            friction: course.friction,
            pressure: course.pressure(),
            seed: Some(course.seed),
            frozen: files.frozen,
            ..Md::default()
        };
        let field = &mut job.force_field;
        (field.files, field.ewald_tolerance) = (files.settings, files.ewald_tolerance);
        (field.rigid_water, field.fix_hydrogen) = (files.rigid_water, files.fix_hydrogen);
        let ((started, device), notes) = session.run_with_notes(py, |context| {
            let mut context = context.clone();
            context.precision = files.is_double.map(|is_double| {
                if is_double {
                    Precision::F64
                } else {
                    Precision::F32
                }
            });
            Ok((job.start(&context)?, context.device()?.clone()))
        })?;
        let (simulation, atoms) = match started.simulation {
            AnySimulation::F32(simulation) => (Either::Single(simulation), started.atoms),
            AnySimulation::F64(simulation) => (Either::Double(simulation), started.atoms),
        };
        let read = Read {
            units: started.units.to_string(),
            is_double: matches!(simulation, Either::Double(_)),
            ids: atoms.ids,
            types: atoms.types,
            type_names: atoms.type_names,
            notes,
        };
        let terms = Terms {
            units: started.units,
            origin: started.origin,
            types: started.types.iter().map(|&of| of as u32).collect(),
        };
        Ok((Self(Mutex::new((simulation, device)), terms), read))
    }

    /// The iterations, the rms force, and whether that is within the tolerance. A signal ends it early.
    fn minimize(
        &mut self,
        py: Python,
        session: &Session,
        tolerance: Option<f64>,
        most: u64,
    ) -> Result<(u64, f64, bool)> {
        let tolerance = tolerance.unwrap_or(self.1.units.default_force_tolerance());
        let found = session::until_signal(py, |py, is_signaled| {
            let mut goes_on =
                |iterations: u64| iterations < most && !is_signaled.load(Ordering::Relaxed);
            with!(self, py, session, |_, simulation| Ok(
                simulation.minimize_while(tolerance, &mut goes_on)?
            ))
        })?;
        Ok((found.iterations, found.force, found.has_converged))
    }

    fn set_positions(
        &mut self,
        py: Python,
        session: &Session,
        cell: Cell,
        positions: Array,
    ) -> Result<()> {
        let origin = self.1.origin;
        with!(self, py, session, |_, simulation| {
            let local =
                |at: [f64; 3]| [0, 1, 2].map(|axis| Real::from_f64(at[axis] - origin[axis]));
            let positions = Vec::from_iter(positions.to_vec()?.into_iter().map(local));
            Ok(simulation.set_positions(
                domain(cell).with_origin(simulation.domain().origin()),
                &positions,
            )?)
        })
    }

    fn cell(&mut self, py: Python, session: &Session) -> Result<Cell> {
        with!(self, py, session, |_, simulation| Ok((
            simulation.domain().vectors(),
            simulation.domain().periodic()
        )))
    }

    /// Each bin's radius and g, of all atoms or between two types.
    fn radial_distribution(
        &mut self,
        py: Python,
        session: &Session,
        range: f64,
        bins: usize,
        types: Option<[u32; 2]>,
    ) -> Result<Vec<[f64; 2]>> {
        let group = |of: &u32| {
            types.map_or(0, |types| {
                types.iter().position(|own| own == of).unwrap_or(2) as u32
            })
        };
        let (groups, pair) = (
            Vec::from_iter(self.1.types.iter().map(group)),
            types.map_or([0; 2], |types| types.each_ref().map(group)),
        );
        let all = with!(self, py, session, |_, simulation| Ok(
            simulation.partial_distributions(range, bins, &groups)?
        ))?;
        let shells = all
            .get(&pair)
            .ok_or_else(|| invalid("types: one of them has no atoms".to_owned()))?;
        Ok(shells.iter().map(|shell| [shell.radius, shell.g]).collect())
    }

    fn advance(&mut self, py: Python, session: &Session, steps: u64) -> Result<()> {
        with!(self, py, session, |_, simulation| {
            simulation.advance(steps)?;
            Ok(simulation.wait()?)
        })
    }

    /// The steps taken, and the time.
    fn clock(&mut self, py: Python, session: &Session) -> Result<(u64, f64)> {
        with!(self, py, session, |_, simulation| Ok((
            simulation.steps(),
            simulation.time()
        )))
    }

    fn measure(&mut self, py: Python, session: &Session) -> Result<Measurement> {
        let found = with!(self, py, session, |_, simulation| Ok(simulation.measure()?))?;
        let found = self.1.units.convert(found);
        Ok(Measurement {
            energy: found.energy,
            kinetic_energy: found.kinetic_energy,
            potential_energy: found.potential_energy,
            temperature: found.temperature,
            pressure: found.pressure,
            momentum: found.momentum,
            pressure_tensor: found.pressure_tensor,
            volume: found.volume,
            virial: found.virial,
        })
    }

    /// The positions are those that were never wrapped into the box.
    fn copy(&mut self, py: Python, session: &Session, name: &str, mut to: Array) -> Result<()> {
        let origin = self.1.origin;
        with!(self, py, session, |device, simulation| {
            let from = match name {
                "positions" => Vec::from_iter(
                    simulation
                        .unwrapped_positions()?
                        .into_iter()
                        .map(|at| [0, 1, 2].map(|axis| Real::from_f64(at[axis] + origin[axis]))),
                ),
                "velocities" => simulation.atoms()?.velocities,
                "forces" => simulation.forces()?,
                _ => return Err(invalid(format!("atoms have no {name}"))),
            };
            let mut to = to.output(device)?;
            to.view_mut().write(&from)?;
            to.finish()
        })
    }
}
