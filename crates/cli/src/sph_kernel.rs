//! The smoothing kernel: from the option or the file.

use anyhow::{Result, bail};
use clap::ValueEnum;
use corpuscle::projection::SphKernel;
use corpuscle_io::snapshot::{Header, Kernel};

#[derive(Clone, Copy, ValueEnum)]
pub enum KernelName {
    Cubic,
    Quartic,
    Quintic,
    WendlandC2,
    WendlandC4,
    WendlandC6,
}

/// Settles the kernel, and says where it came from.
pub fn settle(asked: Option<KernelName>, header: &Header) -> Result<SphKernel> {
    let (kernel, source) = match (asked, header.kernel) {
        (Some(name), _) => (name, "from --kernel"),
        (None, None) => (
            KernelName::Cubic,
            "as the file names none; --kernel sets another",
        ),
        (None, Some(own)) => {
            let name = match own {
                Kernel::CubicSpline => KernelName::Cubic,
                Kernel::QuarticSpline => KernelName::Quartic,
                Kernel::QuinticSpline => KernelName::Quintic,
                Kernel::WendlandC2 => KernelName::WendlandC2,
                Kernel::WendlandC4 => KernelName::WendlandC4,
                Kernel::WendlandC6 => KernelName::WendlandC6,
                other => bail!(
                    "the file's kernel, {other:?}, is not supported: choose one with --kernel"
                ),
            };
            (name, "that of the file or its code")
        }
    };
    let kernel = match kernel {
        KernelName::Cubic => SphKernel::CubicSpline,
        KernelName::Quartic => SphKernel::QuarticSpline,
        KernelName::Quintic => SphKernel::QuinticSpline,
        KernelName::WendlandC2 => SphKernel::WendlandC2,
        KernelName::WendlandC4 => SphKernel::WendlandC4,
        KernelName::WendlandC6 => SphKernel::WendlandC6,
    };
    say!("kernel: {kernel:?}, {source}");
    Ok(kernel)
}
