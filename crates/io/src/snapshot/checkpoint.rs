//! The extra state that lets a run continue from a snapshot, bit for bit.

/// The state of an N-body run beyond the masses, velocities and IDs of its snapshot.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The steps taken.
    pub step: u64,
    /// The length of a step. With a `timeline` it is the longest, and in a comoving run is in ln a.
    pub time_step: f64,
    /// The time at step 0.
    pub start_time: f64,
    /// G in the snapshot's units.
    pub gravity_constant: f64,
    /// The softening length of each type that has particles, in ascending order of type.
    pub softening: Vec<f64>,
    /// Whether the run computes in `f32`.
    pub single_precision: bool,
    /// Whether the run sums its forces in a fixed order.
    pub reproducible: bool,
    /// The tolerance of the run's tree; `None` if it sums directly, or has only a mesh.
    pub tree_tolerance: Option<f64>,
    /// Whether the softening is Gadget's spline, instead of Plummer's.
    pub spline: bool,
    /// Whether gravity is that of the snapshot's periodic box.
    pub periodic: bool,
    /// The nodes along a side of its mesh, if they were chosen.
    pub mesh_nodes: Option<u64>,
    /// Present if the run goes to a time, instead of for a number of steps.
    pub timeline: Option<Timeline>,
    /// The run's internal unit of mass.
    pub mass_unit: f64,
    /// The origin of the run's internal coordinates.
    pub origin: [f64; 3],
    /// Every particle's position relative to `origin`, in ascending order of type. The snapshot's
    /// own coordinates have been rounded by adding the two.
    pub offsets: Vec<[f64; 3]>,
    /// The rounding error of each particle's offset and velocity, from compensated summation. May
    /// be empty.
    pub residuals: Vec<[[f64; 3]; 2]>,
    /// An identifier of the run.
    pub run: Option<u64>,
    /// The steps between the run's snapshots.
    pub snapshot_every: Option<u64>,
    /// The steps between its checkpoints.
    pub checkpoint_every: Option<u64>,
    /// How the bodies are grouped, as in [`Table::populations`](crate::table::Table::populations).
    pub populations: Vec<String>,
}

/// The clock of a run that goes to a time. In a comoving run, times are scale factors.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Timeline {
    /// The time of the checkpoint.
    pub now: f64,
    /// The time at which the run ends.
    pub end: f64,
    /// The times at which it writes snapshots.
    pub snapshots: Vec<f64>,
    /// η of the individual time steps; `None` if all bodies share each step.
    pub accuracy: Option<f64>,
    /// H₀ in the snapshot's units, if the run is comoving.
    pub hubble_constant: Option<f64>,
}

impl Checkpoint {
    pub(super) fn check_lengths(&self, types: usize, particles: u64) -> Result<(), String> {
        let (lengths, offsets) = (self.softening.len(), self.offsets.len());
        if ![0, offsets].contains(&self.residuals.len()) {
            return Err("the checkpoint has residuals for only some of its particles".into());
        }
        if lengths == types && offsets as u64 == particles {
            return Ok(());
        }
        Err(format!(
            "the checkpoint has {lengths} softening lengths and {offsets} offsets, for {types} \
             types and {particles} particles"
        ))
    }
}
