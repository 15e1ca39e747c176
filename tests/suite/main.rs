//! The library's tests. Each runs on every device; those named `on_gpu` are ignored unless asked
//! for, and so are those in `real_files`.

/// Turns each `fn name(&Device)` into the tests `name::on_cpu`, `::emulated` and `::on_gpu`.
macro_rules! on_every_device {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use corpuscle::Device;

            #[test]
            fn on_cpu() -> corpuscle::Result<()> {
                super::$name(&Device::cpu())
            }

            #[test]
            fn emulated() -> corpuscle::Result<()> {
                super::$name(&Device::emulated(stringify!($name).len() as u64))
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn on_gpu() -> corpuscle::Result<()> {
                super::$name(&Device::cuda(0)?)
            }
        }
    )*};
}

/// Runs each `fn name(&Device, Method)` on every device, as `name::direct` and `name::tree`.
macro_rules! by_each_method {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use corpuscle::{Device, Result};

            use crate::methods::{DEFAULT_TREE, Method};

            fn direct(device: &Device) -> Result<()> {
                super::$name(device, Method::Direct)
            }

            fn tree(device: &Device) -> Result<()> {
                super::$name(device, DEFAULT_TREE)
            }

            on_every_device!(direct, tree);
        }
    )*};
}

#[cfg(feature = "cuda")]
mod borrowing;
mod deposit;
mod devices;
mod embedding;
mod emulator;
mod gravity;
mod gravity_extremes;
mod leapfrog;
mod mandelbrot;
mod md_errors;
mod md_examples;
mod md_forces;
mod md_motion;
mod md_reference;
mod mesh;
mod mesh_gravity;
mod mesh_reference;
mod methods;
mod models;
mod nearest;
mod nearest_plans;
mod nearest_reference;
mod neighbor_cases;
mod neighbor_plans;
mod neighbor_reference;
mod nist;
mod pair_loops;
mod particle_refusals;
mod particle_sets;
mod particle_twins;
mod power;
mod power_plans;
mod power_reference;
mod primitives;
mod projection;
mod projection_reference;
mod projection_tails;
mod projection_voronoi;
mod real_files;
mod real_files_md;
mod reference;
mod render;
mod shapes;
mod tree;
mod tree_extremes;
