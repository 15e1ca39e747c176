//! Whole jobs, from a file to a result. The `corpuscle` command is a thin layer over these.
//!
//! ```no_run
//! use corpuscle_workflows::{Context, project::Project};
//!
//! let outputs = vec!["gas.png".into()];
//! let job = Project { input: "snapdir_099".into(), outputs, ..Default::default() };
//! let map = job.run(&Context::auto()?)?;
//! println!("{:?} pixels", map.pixels);
//! # Ok::<(), corpuscle_workflows::Error>(())
//! ```
//!
//! A *job* is a struct of settings with a `run` method. Always end its literal with
//! `..Default::default()`, as later versions add settings. They are named like the command's
//! options, which is how error messages refer to them.
//!
//! A [`Context`] says where a job runs and who is told of its progress. Four things are decided
//! in one place for all jobs: whether [space] is periodic, which [`Precision`] is needed, what the
//! file's units are, and whether an output may be written.

#![cfg_attr(not(feature = "all-jobs"), allow(dead_code, unused_imports))]

#[macro_use]
mod error;
#[macro_use]
mod precision;

#[cfg(feature = "all-jobs")]
mod center;
mod context;
#[cfg(feature = "all-jobs")]
mod fields;
mod frame;
pub mod input;
mod opening;
mod outputs;
#[doc(hidden)]
pub mod ranks;
pub mod space;
mod statistics;
mod stepping;
pub mod units;

#[cfg(feature = "all-jobs")]
pub mod cosmos;
#[cfg(feature = "all-jobs")]
pub mod generate;
pub mod gravity;
#[cfg(feature = "all-jobs")]
pub mod groups;
#[cfg(feature = "all-jobs")]
pub mod info;
#[cfg(feature = "all-jobs")]
pub mod mandelbrot;
#[cfg(feature = "all-jobs")]
pub mod md;
#[cfg(feature = "all-jobs")]
pub mod mesh;
pub mod nbody;
#[cfg(feature = "all-jobs")]
pub mod neighbors;
#[cfg(feature = "all-jobs")]
pub mod profile;
#[cfg(feature = "all-jobs")]
pub mod project;
#[cfg(feature = "all-jobs")]
pub mod smooth;

#[cfg(feature = "all-jobs")]
pub use center::Center;
pub use context::{Context, Level, Observer, Progress, Silent};
pub use error::{Error, Result};
#[cfg(feature = "all-jobs")]
pub use fields::Cut;
pub use frame::Axis;
pub use input::Input;
pub use precision::{Precision, Values};
