//! What is measured at each sample, and its means.

use std::collections::BTreeMap;
use std::path::Path;

use corpuscle::Real;
use corpuscle::md::Displacements;
use corpuscle_io::csv;
use serde::Serialize;

use super::MdOutputs;
use super::system::System;
use crate::Result;
use crate::input::type_number;

const DEFAULT_RDF_BINS: usize = 100;

/// The last is only logged under a barostat.
const COLUMNS: [&str; 9] = [
    "step",
    "time",
    "temperature",
    "potential_energy",
    "kinetic_energy",
    "energy",
    "virial",
    "pressure",
    "volume",
];

pub const MSD_COLUMNS: [&str; 3] = ["step", "time", "msd"];

/// Means over a run's samples.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
#[expect(
    missing_docs,
    reason = "each is the mean of its namesake in `MdResult`"
)]
pub struct Means {
    /// How many samples were averaged.
    pub samples: usize,
    pub mean_temperature: f64,
    pub mean_potential_energy: f64,
    pub mean_kinetic_energy: f64,
    pub mean_energy: f64,
    pub mean_virial: f64,
    pub mean_pressure: f64,
    /// Only under a barostat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_volume: Option<f64>,
}

/// g(r) of all atoms and of pairs of types: for each bin its radius, g and coordination.
type Distributions = BTreeMap<Option<[usize; 2]>, Vec<[f64; 3]>>;

pub struct Samples<'a> {
    outputs: &'a MdOutputs,
    pub columns: &'static [&'static str],
    /// The number of averaged samples, and their sums.
    count: usize,
    sums: [f64; 9],
    /// Summed over those.
    distributions: Distributions,
    displacements: Option<Displacements>,
}

impl<'a> Samples<'a> {
    pub fn new<T: Real>(outputs: &'a MdOutputs, system: &mut System<T>) -> Result<Self> {
        let columns = &COLUMNS[..8 + usize::from(system.record.pressure.is_some())];
        let samples = Self {
            outputs,
            columns,
            count: 0,
            sums: [0.0; 9],
            distributions: Distributions::new(),
            displacements: None,
        };
        // A box without a g(r) is refused now, and not after the steps that are left out.
        samples.measure_distributions(system).map(|_| samples)
    }

    fn measure_distributions<T: Real>(&self, system: &mut System<T>) -> Result<Distributions> {
        let (outputs, mut all) = (self.outputs, Distributions::new());
        if outputs.rdf.is_none() {
            return Ok(all);
        }
        let (range, bins) = (
            outputs
                .rdf_range
                .unwrap_or(system.record.force_field.cutoff),
            outputs.rdf_bins.unwrap_or(DEFAULT_RDF_BINS),
        );
        let rows = |shells: Vec<corpuscle::md::Shell>| {
            Vec::from_iter(
                shells
                    .iter()
                    .map(|shell| [shell.radius, shell.g, shell.coordination]),
            )
        };
        all.insert(
            None,
            rows(system.simulation.radial_distribution(range, bins)?),
        );
        if outputs.rdf_by_type {
            let mut types = system.kinds.clone();
            types.sort_unstable();
            types.dedup();
            let groups = Vec::from_iter(
                system
                    .kinds
                    .iter()
                    .map(|of| types.partition_point(|other| other < of) as u32),
            );
            for (pair, shells) in system
                .simulation
                .partial_distributions(range, bins, &groups)?
            {
                all.extend(
                    (pair[0] <= pair[1])
                        .then(|| (Some(pair.map(|group| types[group as usize])), rows(shells))),
                );
            }
        }
        Ok(all)
    }

    /// Returns the log's row, in which the pressure of open space is NaN, and any row of displacements.
    pub fn take<T: Real>(
        &mut self,
        system: &mut System<T>,
    ) -> Result<(Vec<f64>, Option<[f64; 3]>)> {
        let (step, time, now) = (
            system.simulation.steps(),
            system.simulation.time(),
            system.measure()?,
        );
        let [pressure, volume] = [now.pressure, now.volume].map(|value| value.unwrap_or(f64::NAN));
        let row = [
            step as f64,
            time,
            now.temperature,
            now.potential_energy,
            now.kinetic_energy,
            now.energy,
            now.virial,
            pressure,
            volume,
        ];
        let mut displacement = None;
        if Some(step) >= self.outputs.average_from {
            (self.count, self.sums) = (
                self.count + 1,
                std::array::from_fn(|at| self.sums[at] + row[at]),
            );
            for (types, rows) in self.measure_distributions(system)? {
                let sums = self
                    .distributions
                    .entry(types)
                    .or_insert(vec![[0.0; 3]; rows.len()]);
                (sums.iter_mut().zip(rows))
                    .for_each(|(sums, [r, g, within])| *sums = [r, sums[1] + g, sums[2] + within]);
            }
            if self.outputs.msd.is_some() {
                let start = self
                    .displacements
                    .take()
                    .map_or_else(|| Displacements::new(&mut system.simulation), Ok)?;
                displacement = Some([
                    row[0],
                    time,
                    self.displacements
                        .insert(start)
                        .mean_square(&mut system.simulation)?,
                ]);
            }
        }
        Ok((row[..self.columns.len()].to_vec(), displacement))
    }

    /// Writes nothing before the first sample. `names` are those of the types.
    pub fn write_rdf(&self, path: &Path, names: &[String]) -> Result<()> {
        let mut columns = Vec::new();
        for (types, rows) in &self.distributions {
            let ending = types.map_or(String::new(), |[a, b]| {
                format!("_{}_{}", names[a], names[b])
            });
            if types.is_none() {
                columns.push((
                    "r".to_owned(),
                    Vec::from_iter(rows.iter().map(|row| row[0])),
                ));
            }
            let mean =
                |part: usize| Vec::from_iter(rows.iter().map(|row| row[part] / self.count as f64));
            columns.extend([
                (format!("g{ending}"), mean(1)),
                (format!("coordination{ending}"), mean(2)),
            ]);
        }
        match self.count {
            0 => Ok(()),
            _ => Ok(csv::write(
                path,
                &Vec::from_iter(columns.iter().map(|(name, values)| (&**name, &values[..]))),
            )?),
        }
    }

    pub fn means(&self) -> Option<Means> {
        let mean = |column: usize| self.sums[column] / self.count as f64;
        (self.count > 0).then(|| Means {
            samples: self.count,
            mean_temperature: mean(2),
            mean_potential_energy: mean(3),
            mean_kinetic_energy: mean(4),
            mean_energy: mean(5),
            mean_virial: mean(6),
            mean_pressure: mean(7),
            mean_volume: self.columns.get(8).map(|_| mean(8)),
        })
    }
}

/// The types' names as a column's name can hold them: by number if they are not plain words.
pub fn column_names(atoms: &corpuscle_io::atoms::Atoms) -> Vec<String> {
    let name = |(index, name): (usize, &String)| match name.chars().all(char::is_alphanumeric) {
        true => name.clone(),
        false => type_number(atoms, index).to_string(),
    };
    atoms.type_names.iter().enumerate().map(name).collect()
}
