//! Chemical symbols.

/// By atomic number; ASE takes `X` for an atom of no element.
const SYMBOLS: &str = "X H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni \
    Cu Zn Ga Ge As Se Br Kr Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd \
    Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U \
    Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og";

pub(super) const NO_ELEMENT: &str = "X";

pub(super) fn is_symbol(name: &str) -> bool {
    SYMBOLS.split(' ').any(|symbol| symbol == name)
}

pub(super) fn symbol(atomic_number: usize) -> Option<&'static str> {
    SYMBOLS.split(' ').nth(atomic_number)
}
