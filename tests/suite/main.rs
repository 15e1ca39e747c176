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

            use crate::gravity::methods::{DEFAULT_TREE, Method};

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

mod cosmology;
mod device;
mod dynamics;
mod gravity;
mod imaging;
mod layers;
mod md;
mod mesh;
mod models;
mod one_shot;
mod particles;
mod primitives;
mod real_files;
mod real_files_cosmology;
mod real_files_md;
mod spatial;
