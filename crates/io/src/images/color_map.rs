//! Color maps and their names.

use std::str::FromStr;
use std::{array, fmt};

use crate::{Error, Result};

/// How levels from 0 to 1 become colors.
///
/// It prints as its name in lower case, and parses from that name in any letter case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorMap {
    /// Near black through purple and pink to cream.
    #[default]
    Magma,
    /// Near black through purple and orange to yellow.
    Inferno,
    /// Deep blue through magenta and orange to yellow.
    Plasma,
    /// Dark purple through green to yellow.
    Viridis,
    /// Navy through gray to yellow; made for readers with color vision deficiency.
    Cividis,
    /// A smooth rainbow from dark blue to dark red.
    Turbo,
    /// Black through green and pink to white, rising steadily in brightness.
    Cubehelix,
    /// Black to white.
    Gray,
    /// Blue through white to red, for signed values such as velocities. Its name is `blue-red`.
    BlueRed,
}

const ALL: [ColorMap; 9] = {
    use ColorMap::*;
    [
        Magma, Inferno, Plasma, Viridis, Cividis, Turbo, Cubehelix, Gray, BlueRed,
    ]
};

impl ColorMap {
    fn name(self) -> &'static str {
        match self {
            Self::Magma => "magma",
            Self::Inferno => "inferno",
            Self::Plasma => "plasma",
            Self::Viridis => "viridis",
            Self::Cividis => "cividis",
            Self::Turbo => "turbo",
            Self::Cubehelix => "cubehelix",
            Self::Gray => "gray",
            Self::BlueRed => "blue-red",
        }
    }

    /// The maps are defined by 256 colors, which is also what a GIF frame holds without loss.
    pub(crate) fn colors(self) -> [[u8; 3]; 256] {
        let sample = |gradient: colorous::Gradient| {
            array::from_fn(|level| gradient.eval_rational(level, 256).into_array())
        };
        match self {
            Self::Magma => sample(colorous::MAGMA),
            Self::Inferno => sample(colorous::INFERNO),
            Self::Plasma => sample(colorous::PLASMA),
            Self::Viridis => sample(colorous::VIRIDIS),
            Self::Cividis => sample(colorous::CIVIDIS),
            Self::Turbo => sample(colorous::TURBO),
            Self::Cubehelix => sample(colorous::CUBEHELIX),
            // colorous::GREYS is not linear, and runs from white to black.
            Self::Gray => array::from_fn(|level| [level as u8; 3]),
            // Reversed, so that receding gas is red.
            Self::BlueRed => {
                let mut colors: [_; 256] = sample(colorous::RED_BLUE);
                colors.reverse();
                colors
            }
        }
    }
}

impl fmt::Display for ColorMap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for ColorMap {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = ALL
            .into_iter()
            .find(|map| map.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| {
            let names = ALL.map(Self::name).join(", ");
            Error::invalid(format!(
                "there is no color map `{name}`; choose one of {names}"
            ))
        })
    }
}
