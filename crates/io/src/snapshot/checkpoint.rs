//! The extra state that lets a run continue from a snapshot, bit for bit.

/// The state of an N-body run beyond the masses, velocities and IDs of its snapshot.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The steps taken.
    pub step: u64,
    /// The length of a step.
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
    /// The tolerance of the run's tree; `None` if it sums directly.
    pub tree_tolerance: Option<f64>,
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
