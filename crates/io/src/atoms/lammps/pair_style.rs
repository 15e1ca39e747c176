//! The names of LAMMPS's pair styles.

/// Styles whose whole name is one word. Most also have variants, as `eam` has `eam/alloy`.
const WORDS: &str = "adp agni airebo amoeba atm beck bop born brownian buck colloid comb comb3 \
    dpd drip dsmc e3b eam edip edpd eim extep gauss gayberne granular gw hdnnp hippo hybrid kim \
    lcbop lepton list lubricate lubricateU mdpd meam mesocnt mgpt mliap momb morse pace pedone pod \
    polymorphic quip rann reax reaxff rebo rebomos resquared rheo smatb smtbq snap soft srp sw \
    table tdpd tersoff thole tracker uf3 ufm vashishta ylz yukawa zbl zero";

/// What other styles start with. Alone, as in mBuild's `Pair Coeffs # lj`, these name no style.
const FAMILIES: &str = "aip body bpm buck6d cosine coul dispersion eff exp6 gran harmonic hbond \
    ilp kolmogorov lebedeva lennard line lj lj96 local mesont mie mm3 multi nb3b nm oxdna oxdna2 \
    oxrna2 peri saip sdpd smd sph spin threebody tip4p tri wf";

/// The pair style that `text` starts with, if any. Writers also put formulas and remarks there.
pub(super) fn named(text: &str) -> Option<String> {
    let mut words = text
        .split_whitespace()
        .skip_while(|&word| word == "pair_style");
    let name = words.next()?.trim_end_matches([',', ';', ':', '.']);
    let is_in = |list: &str, word| list.split(' ').any(|listed| listed == word);
    let is_style = match name.split_once('/') {
        Some((family, _)) => is_in(WORDS, family) || is_in(FAMILIES, family),
        None => is_in(WORDS, name),
    };
    is_style.then(|| name.to_owned())
}
