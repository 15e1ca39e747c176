//! A kernel crate's PTX, and the checks that it is the same code as the host's.

use std::any::type_name;
use std::collections::HashMap;

use corpuscle_kernels::{Export, Kernel, SourceHashes};

use super::cuda;
use super::ptx::Entries;
use crate::{Error, Result};

/// A kernel crate, as its PTX and its list of exports. The driver compiles each kernel on its
/// first launch. PTX that was compiled from other source than the exports is refused then.
#[derive(Clone, Copy, Debug)]
pub struct Module {
    pub(super) ptx: &'static str,
    exports: &'static [Export],
}

/// The addresses and lengths of a module's parts, which tell it from any other module.
pub(crate) type ModuleId = [usize; 4];

/// The [`Module`] of a kernel crate that this package's build script has compiled with
/// `corpuscle_build::PtxBuilder`. It takes the path of a list from `export_kernels!`:
/// `include_module!(my_kernels::EXPORTS)`.
#[macro_export]
macro_rules! include_module {
    ($kernels:ident $(:: $path:ident)+) => {
        // SAFETY: the build script made this file from that crate.
        unsafe {
            $crate::Module::new(
                include_str!(concat!(env!("OUT_DIR"), "/", stringify!($kernels), ".ptx")),
                $kernels $(:: $path)+,
            )
        }
    };
}

// SAFETY: the build script made the PTX from this very version of the kernels.
pub(crate) static BUILTIN: Module =
    unsafe { Module::new(cuda::PTX, corpuscle_kernels::builtin::EXPORTS) };

impl Module {
    /// For PTX that [`include_module!`] cannot find. `exports` is a list from `export_kernels!`.
    ///
    /// # Safety
    /// `ptx` is what `corpuscle-build` made of the source that defines `exports`. It may instead be
    /// empty, which does for all devices but `cuda`.
    pub const unsafe fn new(ptx: &'static str, exports: &'static [Export]) -> Self {
        Self { ptx, exports }
    }

    pub(crate) fn id(&self) -> ModuleId {
        let Self { ptx, exports } = self;
        [
            ptx.as_ptr().addr(),
            ptx.len(),
            exports.as_ptr().addr(),
            exports.len(),
        ]
    }

    /// Refuses a kernel that is not listed, or whose PTX, if there is any, is of other source.
    pub(crate) fn check<K: Kernel>(&self) -> Result<()> {
        let export = self.export::<K>()?;
        if self.ptx.is_empty() {
            return Ok(());
        }
        check_layout(
            self.ptx,
            export.name(),
            corpuscle_kernels::fingerprint::<K>(),
        )
        .and_then(|()| {
            export
                .source()
                .map_or(Ok(()), |source| check_source(self.ptx, source))
        })
        .map_err(failure::<K>)
    }

    pub(super) fn export<K: Kernel>(&self) -> Result<&'static Export> {
        Export::find::<K>(self.exports)
            .ok_or_else(|| failure::<K>("it is not listed in `export_kernels!`".to_owned()))
    }
}

/// Each entry carries its kernel's fingerprint in a comment.
fn check_layout(ptx: &'static str, entry: &str, fingerprint: u64) -> Result<(), String> {
    let Some(body) = Entries::of(ptx).text_of(entry) else {
        return Err(format!("the module's PTX has no entry `{entry}`"));
    };
    let mut lines = body.lines();
    let found = lines.find_map(|line| line.trim().strip_prefix("// layout: "));
    if found.and_then(|number| number.parse().ok()) == Some(fingerprint) {
        return Ok(());
    }
    Err(format!(
        "the PTX of `{entry}` lays out its data differently from this program, or was made with \
         another version of corpuscle-kernels: build both from the same source"
    ))
}

/// The PTX starts with a comment for each file that it was compiled from. Each side also knows
/// files that the other does not, but a module cannot come or go without a change in a common file.
fn check_source(ptx: &str, (package, files): SourceHashes) -> Result<(), String> {
    let in_ptx: HashMap<_, _> = (ptx.lines())
        .map_while(|line| line.strip_prefix("// source: ")?.split_once(' '))
        .map(|(hash, name)| (name, u64::from_str_radix(hash, 16)))
        .collect();
    let differs = |&&(name, hash): &&(&str, u64)| in_ptx.get(name).is_some_and(|h| *h != Ok(hash));
    let source = match files.iter().find(differs) {
        Some((name, _)) => format!("another version of {name}"),
        None if in_ptx.contains_key(&*format!("{package}/Cargo.toml")) => return Ok(()),
        None => format!("another crate than `{package}`"),
    };
    Err(format!(
        "the module's PTX was made from {source}: build it from the same source as this program"
    ))
}

pub(super) fn failure<K>(reason: String) -> Error {
    let kernel = type_name::<K>();
    Error::Kernel { kernel, reason }
}
