//! Molecular dynamics.

use std::sync::Mutex;

use corpuscle::md::{self, Atoms, Buckingham, Dynamics, ForceField, LennardJones, Potential};
use corpuscle::{Device, Real};
use pyo3::prelude::*;

use super::{Either, Held};
use crate::array::Array;
use crate::error::{Result, invalid};
use crate::session::Session;
use crate::settings::{Cell, MIXINGS, TRUNCATIONS, choose, domain};

/// Atoms with a pair potential.
#[pyclass(module = "corpuscle._native")]
pub struct Molecules(Held<md::Simulation<f32>, md::Simulation<f64>>);

#[derive(FromPyObject)]
pub struct Model {
    cell: Cell,
    cutoff: f64,
    /// Each type's mass, and its ε and σ.
    masses: Vec<f64>,
    lennard_jones: Vec<[f64; 2]>,
    /// A, ρ and C for all pairs, in place of that.
    buckingham: Option<[f64; 3]>,
    mixing: String,
    truncation: String,
    tail_corrections: bool,
    dt: f64,
    temperature: Option<f64>,
    /// The thermostat's temperature and friction.
    langevin: Option<[f64; 2]>,
    seed: u64,
}

impl Model {
    fn start<T: Real>(
        &self,
        device: &Device,
        [positions, velocities, types]: &[Array; 3],
    ) -> Result<Box<md::Simulation<T>>> {
        let mut atoms = Atoms::new(domain(self.cell), positions.to_vec()?);
        (atoms.velocities, atoms.types) = (velocities.to_vec()?, types.to_vec()?);
        atoms.masses.clone_from(&self.masses);
        if let Some(temperature) = self.temperature {
            atoms.thermalize(temperature, self.seed)?;
        }
        let mixing = choose("mixing", MIXINGS, &self.mixing)?;
        match self.buckingham {
            Some([a, rho, c]) => self.start_with(
                device,
                ForceField::new(Buckingham::new(a, rho, c), self.cutoff),
                &atoms,
            ),
            None => {
                let field = ForceField::<LennardJones<T>>::lennard_jones(
                    &self.lennard_jones,
                    mixing,
                    self.cutoff,
                )?;
                self.start_with(device, field, &atoms)
            }
        }
    }

    fn start_with<T: Real, P: Potential<Real = T>>(
        &self,
        device: &Device,
        field: ForceField<P>,
        atoms: &Atoms<T>,
    ) -> Result<Box<md::Simulation<T>>> {
        let field = field
            .truncation(choose("truncation", TRUNCATIONS, &self.truncation)?)
            .tail_corrections(self.tail_corrections);
        let mut dynamics = Dynamics::new(self.dt);
        if let Some([temperature, friction]) = self.langevin {
            dynamics = dynamics.langevin(temperature, friction, self.seed);
        }
        Ok(Box::new(dynamics.start(device, &field, atoms)?))
    }
}

#[derive(IntoPyObject)]
struct Measurement {
    energy: f64,
    kinetic_energy: f64,
    potential_energy: f64,
    temperature: f64,
    pressure: Option<f64>,
    momentum: [f64; 3],
}

#[pymethods]
impl Molecules {
    #[new]
    fn new(py: Python, session: &Session, model: Model, arrays: [Array; 3]) -> Result<Self> {
        session.run(py, |device, _| {
            let simulation = match arrays[0].is_double() {
                true => Either::Double(model.start(device, &arrays)?),
                false => Either::Single(model.start(device, &arrays)?),
            };
            Ok(Self(Mutex::new((simulation, device.clone()))))
        })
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
        let md::Measurement {
            energy,
            kinetic_energy,
            potential_energy,
            temperature,
            pressure,
            momentum,
            ..
        } = with!(self, py, session, |_, simulation| Ok(simulation.measure()?))?;
        Ok(Measurement {
            energy,
            kinetic_energy,
            potential_energy,
            temperature,
            pressure,
            momentum,
        })
    }

    /// The positions are those that were never wrapped into the box.
    fn copy(&mut self, py: Python, session: &Session, name: &str, mut to: Array) -> Result<()> {
        with!(self, py, session, |device, simulation| {
            let from = match name {
                "positions" => Vec::from_iter(
                    simulation
                        .unwrapped_positions()?
                        .into_iter()
                        .map(|at| at.map(Real::from_f64)),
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
