//! The options of a neighbor search.

use clap::{Args, ValueEnum, value_parser};
use corpuscle::Neighbors;
use corpuscle::neighbors::Strategy;

use crate::values;

#[derive(Args)]
pub struct Search {
    /// How pairs are found; all find the same [default: chosen by the density]
    #[arg(long, ignore_case = true, help_heading = "Search")]
    strategy: Option<StrategyName>,
    /// Cells to the cutoff plus the skin
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=8))]
    #[arg(help_heading = "Search")]
    subdivision: Option<u8>,
    /// How far beyond the cutoff the search looks, so that it holds for several steps
    #[arg(long, value_name = "X", value_parser = values::not_negative, help_heading = "Search")]
    skin: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum StrategyName {
    /// Test every pair
    AllPairs,
    /// Test the particles in nearby cells
    Cells,
    /// Keep lists of those within the cutoff plus the skin
    Verlet,
}

impl Search {
    pub fn within(&self, cutoff: f64) -> Neighbors {
        let mut neighbors = Neighbors::within(cutoff);
        if let Some(name) = self.strategy {
            let strategies = [Strategy::AllPairs, Strategy::Cells, Strategy::Verlet];
            neighbors = neighbors.strategy(strategies[name as usize]);
        }
        if let Some(subdivision) = self.subdivision {
            neighbors = neighbors.subdivision(subdivision.into());
        }
        self.skin.map_or(neighbors, |skin| neighbors.skin(skin))
    }
}
