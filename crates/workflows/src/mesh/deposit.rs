//! From particles to the mass on each node of a mesh.

use std::array;
use std::cell::OnceCell;
use std::path::PathBuf;

use corpuscle::{Mesh, Real, Scheme};
use corpuscle_io::map::Attribute;
use serde::Serialize;

use super::axis::{MISSING_AXIS, MeshAxis};
use super::points::{self, Points};
use crate::input::{Selection, Source, Stream, read_ahead};
use crate::outputs::{Outputs, lossy_paths};
use crate::precision::Grid;
use crate::space::{self, Boundaries, Cell, Purpose};
use crate::{Context, Input, Precision, Result, Values, ranks, statistics, units};

/// Puts the mass of particles on a mesh. Node i lies at origin + i·size/nodes.
///
/// `nodes`, `size` and `origin` each have one value for all axes, or one for each.
#[derive(Clone, Debug, Default)]
pub struct Deposit {
    /// The particles. Those without masses are counted.
    pub input: Input,
    /// Their types; by default all.
    pub types: Vec<usize>,
    /// With one value, the mesh has as many dimensions as the run.
    pub nodes: Vec<usize>,
    /// By default that of the file's box. Another size cuts a region out of a periodic box.
    pub size: Vec<f64>,
    /// By default the corner of the file's box, or zero.
    pub origin: Vec<f64>,
    /// Whether the mesh wraps round, whatever the file says and the particles fill.
    pub periodic: Option<bool>,
    /// By default cloud in cell.
    pub scheme: Option<Scheme>,
    /// Gives the same bits on every run.
    pub reproducible: bool,
    /// Where to write the mesh: `.npy`, `.hdf5` or `.h5`.
    pub outputs: Vec<PathBuf>,
}

/// The result of [`Deposit`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MassMesh {
    /// That of the arithmetic.
    pub precision: Precision,
    /// How many were read.
    pub particles: u64,
    /// Their types.
    pub types: Vec<usize>,
    /// Their mass.
    pub total_mass: f64,
    /// The sum over the nodes.
    pub mass_on_mesh: f64,
    /// What fell beyond the outermost nodes of an open mesh.
    pub mass_outside: f64,
    /// The scheme.
    pub scheme: Scheme,
    /// Along each axis.
    #[serde(rename = "mesh")]
    pub nodes: Vec<usize>,
    /// Along each axis.
    #[serde(rename = "box")]
    pub size: Vec<f64>,
    /// Of the first node.
    pub origin: Vec<f64>,
    /// Whether the mesh wraps round along every axis.
    pub periodic: bool,
    /// Along which it does.
    pub periodic_axes: Vec<bool>,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
    /// The mass on each node, indexed by x, y and z.
    #[serde(skip)]
    pub masses: Values,
}

impl Deposit {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<MassMesh> {
        let lens = [self.nodes.len(), self.size.len(), self.origin.len()];
        let dimensions = lens.into_iter().max().filter(|&most| most > 1);
        ensure_settings!(!self.nodes.is_empty(), "deposit needs --mesh");
        ensure_settings!(
            lens.iter()
                .all(|&len| len <= 1 || Some(len) == dimensions && len <= 3),
            "--mesh, --box and --origin must have one value, or equally many, and at most three"
        );
        let outputs = Outputs::new(context, &self.input.path);
        let outputs = outputs.results(&self.outputs, &["npy", "hdf5", "h5"])?;
        let source = Source::open_share(context, &self.input, &context.ranks)?;
        outputs.spare(&source.files())?;
        let selection = Selection::split(&source, &self.types, &context.ranks)?;
        let dimensions = dimensions.map_or_else(|| source.dimensions(), Ok)?;
        let axes = self.axes(context, &source, dimensions)?;
        let points = Points::new(context, selection)?;

        let mesh = in_precision!(context, T => read_ahead(context, vec![points.chunks()?], |streams| {
            match dimensions {
                1 => self.deposit::<T, 1>(context, &points, &streams[0], &axes),
                2 => self.deposit::<T, 2>(context, &points, &streams[0], &axes),
                _ => self.deposit::<T, 3>(context, &points, &streams[0], &axes),
            }
        }))?;
        if mesh.mass_outside != 0.0 {
            context.note(format!(
                "a mass of {:.4e} ({:.4}% of all) fell beyond the outermost nodes and is left out",
                mesh.mass_outside,
                100.0 * mesh.mass_outside / mesh.total_mass
            ));
        }
        let attributes = Vec::from_iter(
            mesh.attributes()
                .into_iter()
                .chain(units::attributes(&source.header)),
        );
        for path in self.outputs.iter().filter(|_| context.writes()) {
            context.timed("write", || {
                mesh.masses
                    .write_grid(path, Grid::Mesh(&mesh.nodes), &attributes)
            })?;
        }
        Ok(mesh)
    }

    fn axes(&self, context: &Context, source: &Source, dimensions: usize) -> Result<Vec<MeshAxis>> {
        let mut file = source.space();
        file.dimensions = dimensions;
        file.may_repeat[dimensions..].fill(false);
        let each = |values: &[f64]| array::from_fn(|axis| values[axis % values.len()]);
        let asked = (!self.size.is_empty()).then(|| Cell::orthogonal(each(&self.size)));
        let is_other_box = asked.is_some_and(|cell| !file.has_box(&cell));
        ensure!(
            asked.or(file.cell).is_some(),
            "{} has no box size: give --box L, and --origin if it does not start at 0",
            file.name
        );
        let sampled = OnceCell::new();
        let sample = || {
            if sampled.get().is_none() {
                let sample = Selection::split(source, &[], &context.ranks)?.sample()?;
                sampled.get_or_init(|| sample);
            }
            Ok(sampled.get().cloned().unwrap_or_default())
        };
        let periodic = self.periodic.map(|periodic| [periodic; 3]);
        let decide = |cell| {
            space::decide(
                context,
                &Boundaries { cell, periodic },
                &file,
                Purpose::Mesh,
                sample,
            )
        };

        // Within a periodic box, a mesh of another size is a region.
        let is_region = is_other_box && periodic.is_none() && file.cell.is_some();
        let own = is_region.then(|| decide(None)).transpose()?;
        let space = own
            .filter(|own| own.is_periodic())
            .map_or_else(|| decide(asked), Ok)?;
        if let Some(fill) = space.fill.filter(|fill| fill.overflows && asked.is_none()) {
            refuse!(
                "the particles of {} {fill}: give the mesh's --box and --origin",
                file.name
            );
        }
        let sides = space.sides()?.unwrap_or_default().to_array();
        let size = if is_other_box {
            each(&self.size)
        } else {
            sides
        };
        let origin = match self.origin.is_empty() {
            true => file.cell.map_or([0.0; 3], |cell| cell.origin),
            false => each(&self.origin),
        };
        let axis = |axis: usize| MeshAxis {
            nodes: self.nodes[axis % self.nodes.len()],
            side: size[axis],
            origin: origin[axis],
            period: space.periodic()[axis].then_some(sides[axis]),
        };
        Ok((0..dimensions).map(axis).collect())
    }

    fn deposit<T: Real, const D: usize>(
        &self,
        context: &Context,
        points: &Points,
        stream: &Stream,
        axes: &[MeshAxis],
    ) -> Result<MassMesh> {
        axes.iter().try_for_each(|axis| axis.check::<T>(context))?;
        let (device, scheme) = (context.device()?, self.scheme.unwrap_or(Scheme::Cic));
        // The library's meshes wrap along all axes or none, so the open ones of a mixed mesh are padded.
        let wraps = axes.iter().any(MeshAxis::is_periodic);
        let padding = |axis: usize| {
            if wraps && !axes[axis].is_periodic() {
                MeshAxis::PADDING
            } else {
                0
            }
        };
        let nodes: [usize; D] = array::from_fn(|axis| axes[axis].nodes + padding(axis));
        let size =
            array::from_fn(|axis| axes[axis].side + padding(axis) as f64 * axes[axis].cell());
        let mesh =
            Mesh::new(nodes, size).with_origin(array::from_fn(|axis| axes[axis].local_origin()));
        let deposit = corpuscle::Deposit::new(mesh.with_periodic(wraps), scheme)
            .reproducible(self.reproducible);

        let mesh_bytes = (mesh.node_count() as u64).saturating_mul(size_of::<T>() as u64);
        let bytes = |len| {
            deposit
                .scratch_bytes::<T>(device, len)
                .saturating_add(mesh_bytes)
        };
        let count = points.selection.own_count();
        let (batches, bytes) =
            points::batches::<T>(context, count, mesh.node_count(), self.reproducible, bytes)?;
        if bytes == u64::MAX {
            // The settings are refused, and planning says why.
            deposit.plan::<T>(device, batches.len)?;
        }
        context.check_memory(bytes, mesh_bytes)?;

        let maps = array::from_fn(|axis| {
            axes.get(axis)
                .map_or(MISSING_AXIS, |of| of.map(scheme.order()))
        });
        let mut plan = deposit.plan::<T>(device, batches.len)?;
        let mut on_device = device.zeros::<T>(mesh.node_count())?;
        let fed = points.feed::<T, D>(context, batches, stream, maps, |positions, weights| {
            plan.add(positions, weights, on_device.view_mut())
        })?;
        context.ranks.sum_view(on_device.view_mut())?;
        let mut weights = context.timed("download", || on_device.to_vec())?;
        drop((plan, on_device));
        if (0..D).any(|axis| padding(axis) > 0) {
            let mut indices = 0..;
            weights.retain(|_| {
                let mut rest = indices.next().unwrap_or(0);
                (0..D).rev().all(|axis| {
                    let node = rest % nodes[axis];
                    rest /= nodes[axis];
                    node < axes[axis].nodes
                })
            });
        }

        let mass_on_mesh = statistics::sum(&weights) * points.mass_unit;
        let total_mass = ranks::total(&context.ranks, fed.mass)?;
        let spilled = ranks::on_any(&context.ranks, fed.has_spilled)?;
        Ok(MassMesh {
            precision: Precision::of::<T>(),
            particles: points.selection.count(),
            types: points.selection.types(),
            total_mass,
            mass_on_mesh,
            mass_outside: if spilled {
                total_mass - mass_on_mesh
            } else {
                0.0
            },
            scheme,
            nodes: axes.iter().map(|axis| axis.nodes).collect(),
            size: axes.iter().map(|axis| axis.side).collect(),
            origin: axes.iter().map(|axis| axis.origin).collect(),
            periodic: axes.iter().all(MeshAxis::is_periodic),
            periodic_axes: axes.iter().map(MeshAxis::is_periodic).collect(),
            outputs: self.outputs.clone(),
            masses: Values::scaled(weights, points.mass_unit, Precision::of::<T>())?,
        })
    }
}

impl MassMesh {
    fn attributes(&self) -> [(&'static str, Attribute); 6] {
        let types = self.types.iter().map(|&index| index as f64).collect();
        [
            ("quantity", Attribute::Text("mass per node".into())),
            (
                "scheme",
                Attribute::Text(format!("{:?}", self.scheme).to_lowercase()),
            ),
            ("box", Attribute::Numbers(self.size.clone())),
            ("origin", Attribute::Numbers(self.origin.clone())),
            ("periodic", Attribute::Number(self.periodic.into())),
            ("types", Attribute::Numbers(types)),
        ]
    }
}
