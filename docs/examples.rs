//! Compiles and runs every example in the README and the manual, as doctests.

macro_rules! pages {
    ($($page:ident),* $(,)?) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!(stringify!($page), ".md"))]
        mod $page {}
    )*};
}

pages! { architecture, benchmarks, building, commands, conventions, cosmology, embedding, forces, formats, galaxies, gravity, groups, kernels, loops, md, mesh, mpi, nearest, neighbors, power, projection, snapshots, toolchain, workflows }

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
