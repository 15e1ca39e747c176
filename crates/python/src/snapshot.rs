//! Snapshots, read a column and a chunk at a time.

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use corpuscle_io::snapshot::{Particles, Request};
use corpuscle_workflows::input::OpenSnapshot;
use corpuscle_workflows::space::Boundaries;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::Result;
use crate::session::Session;
use crate::settings::KERNELS;

/// Long enough to keep many threads busy, and short enough for Ctrl-C.
const CHUNK_LEN: usize = 1 << 20;

/// Rows of numbers, which `numpy.asarray` takes without a copy.
#[pyclass(frozen, module = "corpuscle._native")]
pub struct Column {
    address: usize,
    shape: (usize, usize),
    /// NumPy's code for the type of a number.
    code: &'static str,
    _values: Box<dyn Any + Send + Sync>,
}

impl Column {
    pub fn new<V: Send + Sync + 'static>(
        mut values: Vec<V>,
        code: &'static str,
        width: usize,
    ) -> Self {
        Self {
            address: values.as_mut_ptr() as usize,
            shape: (values.len() / width, width),
            code,
            _values: Box::new(values),
        }
    }
}

#[pymethods]
impl Column {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", self.shape)?;
        interface.set_item("typestr", format!("={}", self.code))?;
        interface.set_item("data", (self.address, false))?;
        Ok(interface)
    }
}

#[derive(IntoPyObject)]
struct Header {
    format: String,
    box_size: Option<[f64; 3]>,
    periodic: [bool; 3],
    time: Option<f64>,
    redshift: Option<f64>,
    hubble_parameter: Option<f64>,
    /// Of length, mass and velocity, in cgs.
    units: Option<[f64; 3]>,
    gravity_constant: Option<f64>,
    kernel: Option<&'static str>,
    /// Each type's index, count and fields.
    types: Vec<(usize, u64, Vec<String>)>,
    notes: Vec<String>,
}

#[pyclass(frozen, module = "corpuscle._native")]
pub struct Snapshot {
    open: OpenSnapshot,
    notes: Vec<String>,
    kernel_gamma: Option<f64>,
}

/// What to read: one of the quantities that every code has, or datasets as they are stored.
#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Positions,
    Masses,
    Velocities,
    Ids,
    SmoothingLengths,
    Stored,
}

#[pymethods]
impl Snapshot {
    #[new]
    fn new(
        py: Python,
        session: &Session,
        path: PathBuf,
        periodic: Option<bool>,
        kernel_gamma: Option<f64>,
    ) -> Result<Self> {
        let (input, periodic) = (path.into(), periodic.map(|all| [all; 3]));
        let boundaries = Boundaries {
            cell: None,
            periodic,
        };
        let (open, notes) = session.run_with_notes(py, |context| {
            OpenSnapshot::new(context, &input, &boundaries)
        })?;
        Ok(Self {
            open,
            notes,
            kernel_gamma,
        })
    }

    fn header(&self) -> Header {
        let (snapshot, header) = (&self.open.snapshot, self.open.snapshot.header());
        let kernel = KERNELS.iter().find(|known| known.1 == self.open.kernel);
        Header {
            format: header.format.to_string(),
            box_size: header.box_size,
            periodic: self.open.periodic,
            time: header.time,
            redshift: header.cosmology.map(|epoch| epoch.redshift),
            hubble_parameter: header.cosmology.and_then(|epoch| epoch.hubble_parameter),
            units: (header.units).map(|of| [of.length_cm, of.mass_g, of.velocity_cm_per_s]),
            gravity_constant: (header.gravity_constant)
                .or(header.units.map(|units| units.gravity_constant())),
            kernel: kernel.map(|known| known.0),
            types: (snapshot.types().iter())
                .map(|of| (of.index, of.count, snapshot.field_names(of.index)))
                .collect(),
            notes: self.notes.clone(),
        }
    }

    /// Starts reading a `quantity` or, if that is `field`, the dataset `name`.
    fn read(
        &self,
        particle_type: usize,
        quantity: &str,
        name: &str,
        region: Option<[[f64; 3]; 2]>,
    ) -> Result<Chunks> {
        let snapshot = &self.open.snapshot;
        let mut request = Request::new()
            .chunk_len(CHUNK_LEN)
            .periodic(self.open.periodic.contains(&true));
        request = self
            .kernel_gamma
            .into_iter()
            .fold(request, Request::kernel_gamma);
        if let Some([low, high]) = region {
            request = request.region(low, high);
            // Every quantity must come for the same particles: those whose support is in the region.
            if snapshot
                .types()
                .iter()
                .any(|of| of.index == particle_type && of.has_smoothing_lengths)
            {
                request = request.smoothing_lengths();
            }
        }
        if quantity != "masses" {
            request = request.without_masses();
        }
        let (quantity, request, width) = match (quantity, snapshot.field_width(particle_type, name))
        {
            ("positions", _) => (Quantity::Positions, request, 3),
            ("masses", _) => (Quantity::Masses, request, 1),
            ("velocities", _) => (Quantity::Velocities, request.velocities(), 3),
            ("ids", _) => (Quantity::Ids, request.ids(), 1),
            ("smoothing_lengths", _) => {
                (Quantity::SmoothingLengths, request.smoothing_lengths(), 1)
            }
            (_, Some(width @ 2..)) => {
                let columns = (0..width).map(|column| format!("{name}:{column}"));
                (
                    Quantity::Stored,
                    columns.fold(request, Request::field),
                    width,
                )
            }
            _ => (Quantity::Stored, request.field(name), 1),
        };
        let chunks = Mutex::new(Box::new(snapshot.chunks(particle_type, &request)?) as _);
        Ok(Chunks {
            chunks,
            quantity,
            width,
        })
    }
}

#[pyclass(frozen, module = "corpuscle._native")]
pub struct Chunks {
    chunks: Mutex<Box<dyn Iterator<Item = corpuscle_io::Result<Particles>> + Send>>,
    quantity: Quantity,
    #[pyo3(get)]
    width: usize,
}

#[pymethods]
impl Chunks {
    /// The index at which the next chunk starts, and its arrays, which go side by side.
    fn next(&self, py: Python, session: &Session) -> Result<Option<(u64, Vec<Column>)>> {
        let next = || {
            self.chunks
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .next()
        };
        let Some(chunk) = session.run_whole(py, |_, _| Ok(next().transpose()?))? else {
            return Ok(None);
        };
        let columns = match self.quantity {
            Quantity::Positions => vec![Column::new(chunk.positions.into_flattened(), "f8", 3)],
            Quantity::Masses => vec![Column::new(chunk.masses, "f8", 1)],
            Quantity::Velocities => vec![Column::new(chunk.velocities.into_flattened(), "f8", 3)],
            Quantity::Ids => vec![Column::new(chunk.ids, "u8", 1)],
            Quantity::SmoothingLengths => vec![Column::new(chunk.smoothing_lengths, "f8", 1)],
            Quantity::Stored => (chunk.fields.into_iter())
                .map(|field| Column::new(field, "f8", 1))
                .collect(),
        };
        Ok(Some((chunk.first_index, columns)))
    }
}
