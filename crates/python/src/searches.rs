//! Nearest neighbors, groups, and lists of the pairs within a cutoff.

use std::sync::{Mutex, PoisonError};

use corpuscle::nearest::Found;
use corpuscle::neighbors::{Batch, Edges, NeighborPlan};
use corpuscle::{Device, Domain, FriendsOfFriends, Nearest, Neighbors, Real};
use pyo3::prelude::*;

use crate::array::{Array, optional};
use crate::error::{Result, invalid};
use crate::session::{Plans, Session};
use crate::settings::{Cell, domain};

/// Without `indices`, `distances` gets only the k-th of each.
#[pyfunction]
pub fn nearest(
    py: Python,
    session: &Session,
    k: usize,
    cell: Cell,
    inputs: (Array, Option<Array>),
    outputs: (Array, Option<Array>),
) -> PyResult<()> {
    let (positions, queries) = inputs;
    let (mut distances, mut indices) = outputs;
    let nearest = Nearest::new(k).domain(domain(cell));
    let outcome = session.run(py, |device, plans| {
        in_precision_of!(positions, T => {
            let (positions, queries) = (positions.input::<[T; 3]>(device)?, optional(&queries, device)?);
            let mut distances = distances.output(device)?;
            let mut indices = indices.as_mut().map(|all| all.output(device)).transpose()?;
            let found = match &mut indices {
                Some(indices) => Found::new().distances(distances.view_mut()).indices(indices.view_mut()),
                None => Found::new().smoothing_lengths(distances.view_mut()),
            };
            let plan = plans.get(&nearest, || nearest.plan::<T>(device, positions.view().len()))?;
            match &queries {
                Some(queries) => plan.run_at(positions.view(), queries.view(), found)?,
                None => plan.run(positions.view(), found)?,
            }
            distances.finish()?;
            indices.map_or(Ok(()), |indices| indices.finish())
        })
    });
    outcome.map_err(|failure| failure.with_arguments(&[("target position", "queries")]))
}

#[pyfunction]
pub fn groups(
    py: Python,
    session: &Session,
    settings: (f64, usize, Cell),
    positions: Array,
    mut labels: Array,
) -> Result<()> {
    let (length, min_members, cell) = settings;
    let friends = FriendsOfFriends::new(length)
        .domain(domain(cell))
        .min_members(min_members);
    session.run(py, |device, plans| {
        in_precision_of!(positions, T => {
            let (positions, mut labels) = (positions.input::<[T; 3]>(device)?, labels.output(device)?);
            let plan = plans.get(&friends, || friends.plan::<T>(device, positions.view().len()))?;
            plan.run(positions.view(), labels.view_mut())?;
            labels.finish()
        })
    })
}

/// Has `allocate` make the arrays for so many pairs, and `write` fill them.
fn deliver<T: Real>(
    device: &Device,
    allocate: &Py<PyAny>,
    pairs: usize,
    write: impl FnOnce(Edges<T>) -> corpuscle::Result<()>,
) -> Result<()> {
    let [mut i, mut j, mut shifts, mut distances, mut vectors]: [Array; 5] =
        Python::attach(|py| allocate.call1(py, (pairs,))?.extract(py))?;
    let (mut i, mut j, mut shifts) = (i.output(device)?, j.output(device)?, shifts.output(device)?);
    let (mut distances, mut vectors) = (distances.output(device)?, vectors.output(device)?);
    write(Edges {
        i: i.view_mut(),
        j: j.view_mut(),
        shifts: shifts.view_mut(),
        distances: distances.view_mut(),
        vectors: vectors.view_mut(),
    })?;
    [
        i.finish(),
        j.finish(),
        shifts.finish(),
        distances.finish(),
        vectors.finish(),
    ]
    .into_iter()
    .collect()
}

/// Returns how often the plan sorted the particles into cells.
fn find_pairs<T: Real>(
    device: &Device,
    plans: &mut Plans,
    (search, domain): (Neighbors, Domain),
    positions: &Array,
    allocate: &Py<PyAny>,
) -> Result<u64> {
    let make = || search.full_lists().shifts(true).plan(device, domain);
    let plan: &mut NeighborPlan<T> = plans.get(&search, make)?;
    let (positions, before) = (positions.input::<[T; 3]>(device)?, plan.rebuilds());
    plan.set_domain(domain)?;
    plan.update(positions.view())?;
    deliver(device, allocate, plan.indices().len(), |edges| {
        plan.edges(positions.view(), edges)
    })?;
    Ok(plan.rebuilds() - before)
}

#[pyfunction]
pub fn neighbors(
    py: Python,
    session: &Session,
    cutoff: f64,
    cell: Cell,
    positions: Array,
    allocate: Py<PyAny>,
) -> Result<()> {
    let problem = (Neighbors::within(cutoff).skin(0.0), domain(cell));
    session.run(py, |device, plans| {
        in_precision_of!(positions, T => find_pairs::<T>(device, plans, problem, &positions, &allocate)).map(drop)
    })
}

/// `cells` has nine numbers for each system, and `periodic` three.
#[pyfunction]
pub fn batch_neighbors(
    py: Python,
    session: &Session,
    cutoff: f64,
    boxes: (Array, Array),
    inputs: (Array, Array),
    allocate: Py<PyAny>,
) -> Result<()> {
    let (cells, periodic) = boxes;
    let (positions, systems) = inputs;
    let batch = Batch::within(cutoff);
    session.run(py, |device, plans| {
        let cells = cells
            .to_vec::<[[f64; 3]; 3]>()?
            .into_iter()
            .zip(periodic.to_vec::<[u8; 3]>()?);
        let domains = Vec::from_iter(
            cells.map(|(vectors, axes)| domain((vectors, axes.map(|flag| flag != 0)))),
        );
        in_precision_of!(positions, T => {
            let (positions, systems) = (positions.input::<[T; 3]>(device)?, systems.input(device)?);
            let plan = plans.get(&batch, || batch.plan::<T>(device))?;
            plan.update(&domains, systems.view(), positions.view())?;
            let write = |edges: Edges<T>| plan.edges(systems.view(), positions.view(), edges);
            deliver(device, &allocate, plan.indices().len(), write)
        })
    })
}

/// A search with a skin, which keeps its own plan.
#[pyclass(module = "corpuscle._native")]
pub struct PairSearch {
    search: Neighbors,
    plans: Mutex<Plans>,
}

#[pymethods]
impl PairSearch {
    #[new]
    fn new(cutoff: f64, skin: Option<f64>) -> Result<Self> {
        if !(cutoff > 0.0 && skin.is_none_or(|skin| skin >= 0.0)) {
            return Err(invalid("cutoff must be positive, and skin not negative"));
        }
        Ok(Self {
            search: skin
                .into_iter()
                .fold(Neighbors::within(cutoff), Neighbors::skin),
            plans: Mutex::default(),
        })
    }

    /// Returns whether it had to sort the particles into cells.
    fn update(
        &mut self,
        py: Python,
        session: &Session,
        cell: Cell,
        positions: Array,
        allocate: Py<PyAny>,
    ) -> Result<bool> {
        let (problem, own) = (
            (self.search, domain(cell)),
            self.plans.get_mut().unwrap_or_else(PoisonError::into_inner),
        );
        session.run(py, |device, _| {
            // Taken out, so that it is dropped if the search is cut short.
            let mut plans = std::mem::take(own);
            let rebuilds = in_precision_of!(positions, T => find_pairs::<T>(device, &mut plans, problem, &positions, &allocate))?;
            *own = plans;
            Ok(rebuilds > 0)
        })
    }
}
