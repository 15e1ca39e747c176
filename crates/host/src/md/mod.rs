//! Molecular dynamics of liquids, metals and molecules, built on [`ParticleSet`](crate::ParticleSet).
//!
//! [`Atoms`] is the state on the host, a [`ForceField`] gives a potential for each pair of atom types,
//! with any [`Topology`] of bonds and any charges, and [`Dynamics`] holds the integrator's settings and starts a [`Simulation`] on a device.
//!
//! Units are any in which Boltzmann's constant is 1 and force is mass times acceleration.
//!
//! Inside, a force field is a *pair loop* and further *terms*. Each *kicks* a column: it adds its
//! acceleration times a time to the velocities, or with a time of 1 to the accelerations.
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
mod atom_set;
mod atoms;
mod charges;
mod constraints;
mod coupling;
mod curve;
mod dynamics;
mod ewald;
mod field;
mod links;
mod loops;
mod measurement;
mod minimize;
mod simulation;
mod special_pairs;
mod step;
mod structure;
mod tables;
mod tail;
mod topology;
mod watch;

pub use atoms::{Atoms, Lattice};
pub use charges::Coulomb;
pub use corpuscle_kernels::md::{Buckingham, Interaction, LennardJones, Morse, Potential};
pub use coupling::Barostat;
pub use curve::Curve;
pub use dynamics::Dynamics;
pub use field::{ForceField, Mixing, PairPotential, Truncation};
pub use measurement::Measurement;
pub use minimize::Minimum;
pub use simulation::Simulation;
pub use structure::{Displacements, Shell};
pub use tables::{Embedded, Tabulated};
pub use topology::{Angle, Bond, Topology, Torsion};
