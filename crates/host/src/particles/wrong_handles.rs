//! Handles that do not fit a kernel do not compile. Each case has a twin that does.

/// Runs a kernel that declares `Own` on a handle of some type.
macro_rules! program {
    ($own:literal, $handle:literal) => {
        concat!(
            "use corpuscle::{Module, particles::*};\n",
            "use corpuscle_kernels::loops::*;\n",
            "fn run<K: ParticleKernel<Own = ",
            $own,
            ">>(\n",
            "set: &mut ParticleSet<f32>, module: &Module, kernel: K, handle: ",
            $handle,
            ") {\n",
            "let _ = set.particle_loop(module, kernel, handle); }\n",
        )
    };
}

macro_rules! cases {
    ($($name:ident, $own:literal, $wrong:literal, $right:literal;)*) => {$(
        #[doc = concat!("```compile_fail,E0277\n", program!($own, $wrong), "```\n```\n", program!($own, $right), "```")]
        mod $name {}
    )*};
}

cases! {
    another_element, "Read<f32>", "Column<u32>", "Column<f32>";
    a_global_for_a_column, "Add<f64>", "Global<f64>", "Column<f64>";
    a_column_for_a_total, "Total<f64>", "Column<f64>", "Global<f64>";
    a_column_for_a_table, "Table<f32>", "Column<f32>", "Lookup<f32>";
    another_order, "(Read<u32>, Write<f32>)", "(Column<f32>, Column<u32>)", "(Column<u32>, Column<f32>)";
    too_few, "(Read<u32>, Write<f32>)", "(Column<u32>,)", "(Column<u32>, Column<f32>)";
}
