//! Wrong access does not compile. Each case has a twin that does, and differs only in the mistake.

/// A pair kernel of `Own`, `Other`, the body of `pair` and the body of `finish`.
macro_rules! kernel {
    ($own:literal, $other:literal, $pair:literal, $finish:literal) => {
        concat!(
            "use corpuscle_kernels::loops::*;\n",
            "#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)] #[repr(C)] struct K;\n",
            "impl PairKernel for K { type Real = f32; type Sum = f32;\n",
            "type Own = ",
            $own,
            "; type Other = ",
            $other,
            ";\n",
            "fn pair(&self, own: &Self::Own, other: &Self::Other, _: Pair<f32>) -> f32 {",
            $pair,
            " 0.0 }\n",
            "fn finish(&self, own: &mut Self::Own, sum: f32) {",
            $finish,
            "} }\n",
        )
    };
}

macro_rules! cases {
    ($($name:ident, $code:literal, $wrong:tt, $right:tt;)*) => {$(
        #[doc = concat!("```compile_fail,", $code, "\n", kernel! $wrong, "```\n```\n", kernel! $right, "```")]
        mod $name {}
    )*};
}

cases! {
    writing_through_read, "E0594",
        ("Read<f32>", "()", "", "**own = sum;"),
        ("Update<f32>", "()", "", "**own = sum;");
    writing_a_constant, "E0368",
        ("Constant<f64>", "()", "", "*own += 1.0;"),
        ("Total<f64>", "()", "", "*own += 1.0;");
    reading_write, "E0614",
        ("Write<f32>", "()", "let _: f32 = **own;", ""),
        ("Update<f32>", "()", "let _: f32 = **own;", "");
    reading_add, "E0614",
        ("Add<f32>", "()", "", "let _: f32 = **own;"),
        ("Add<f32>", "()", "", "*own += sum;");
    reading_zeroed, "E0614",
        ("Zeroed<f32>", "()", "", "let _: f32 = **own;"),
        ("Zeroed<f32>", "()", "", "*own += sum;");
    reading_a_total, "E0614",
        ("Total<f64>", "()", "", "let _: f64 = **own;"),
        ("Constant<f64>", "()", "", "let _: f64 = **own;");
    declaring_a_change_to_a_neighbor, "E0277",
        ("()", "(Read<f32>, Add<f32>)", "", ""),
        ("()", "(Read<f32>, Read<f32>)", "", "");
    changing_a_neighbor, "E0594",
        ("()", "Read<f32>", "**other = 1.0;", ""),
        ("()", "Read<f32>", "let _: f32 = **other;", "");
    updating_inside_pair, "E0596",
        ("Update<f32>", "()", "**own = 1.0;", ""),
        ("Update<f32>", "()", "", "**own = 1.0;");
    setting_inside_pair, "E0596",
        ("Write<f32>", "()", "own.set(1.0);", ""),
        ("Write<f32>", "()", "", "own.set(1.0);");
    adding_to_a_total_inside_pair, "E0596",
        ("Total<f64>", "()", "*own += 1.0;", ""),
        ("Total<f64>", "()", "", "*own += 1.0;");
}
