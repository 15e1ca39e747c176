//! Molecular dynamics with pair potentials, built on [`ParticleSet`](crate::ParticleSet).
//!
//! [`Atoms`] is the state on the host, a [`ForceField`] gives a potential for each pair of atom types,
//! and [`Dynamics`] holds the integrator's settings and starts a [`Simulation`] on a device.
//!
//! Units are any in which Boltzmann's constant is 1 and force is mass times acceleration.
//!
//! ```
//! use corpuscle::Device;
//! use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones, Truncation};
//!
//! let mut atoms = Atoms::<f32>::lattice(Lattice::FaceCentered, [4; 3], 0.8442)?;
//! atoms.thermalize(1.44, 1)?;
//! let field = ForceField::new(LennardJones::new(1.0, 1.0), 2.5).truncation(Truncation::ForceShifted);
//! let mut simulation = Dynamics::new(0.004).start(&Device::auto()?, &field, &atoms)?;
//!
//! let before = simulation.measure()?.energy;
//! simulation.advance(100)?;
//! assert!((simulation.measure()?.energy / before - 1.0).abs() < 1e-3);
//! # Ok::<(), corpuscle::Error>(())
//! ```

mod added_forces;
mod atoms;
mod dynamics;
mod field;
mod loops;
mod measurement;
mod simulation;
mod structure;
mod tail;

pub use atoms::{Atoms, Lattice};
pub use corpuscle_kernels::md::{Buckingham, Interaction, LennardJones, Potential};
pub use dynamics::Dynamics;
pub use field::{ForceField, Mixing, Truncation};
pub use measurement::Measurement;
pub use simulation::Simulation;
pub use structure::Shell;
