//! Slices through Voronoi cells, such as the gas of a moving-mesh code.

use glam::DVec3;
use rayon::prelude::*;

use super::Projection;
use super::layout::Layout;
use crate::error::require_len;
use crate::spatial::nearest::Found;
use crate::{Buffer, Device, Error, Nearest, Result};

/// How far a Voronoi cell may extend from its generating point, in units of the radius of a sphere
/// with the same volume. A cube extends 1.4 radii, and the cells of random points about 2.8.
pub const CELL_REACH: f64 = 3.0;

/// Pixels searched at a time, which bounds the memory on the device.
const PIXELS_PER_SEARCH: usize = 1 << 22;

impl Projection {
    /// Slices Voronoi cells: for each pixel, the index of the point nearest to the pixel's center
    /// in the plane through the view's center. Waits.
    ///
    /// `radii` are the radii of spheres with the cells' volumes. If they are given, a pixel that is
    /// more than [`CELL_REACH`] radii from every cell is outside the gas, and is `None`. In a
    /// rotated periodic view, pixels outside the box around the center are also `None`. Only the
    /// settings for pixels, extent, center, axes and domain are used.
    ///
    /// ```
    /// use corpuscle::{Device, Projection};
    ///
    /// let points = [[-0.5, 0.0, 0.1], [0.5, 0.0, 0.0]];
    /// let view = Projection::new(6, 1, 6.0);
    /// let cells = view.nearest_cells(&Device::auto()?, &points, Some(&[0.1, 0.1]))?;
    /// assert_eq!(cells, [None, None, Some(0), Some(1), None, None]);
    /// # Ok::<(), corpuscle::Error>(())
    /// ```
    pub fn nearest_cells(
        &self,
        device: &Device,
        points: &[impl Copy + Into<[f64; 3]>],
        radii: Option<&[f64]>,
    ) -> Result<Vec<Option<u32>>> {
        let view = Self {
            pixels: self.pixels,
            height: self.height,
            center: self.center,
            right: self.right,
            up: self.up,
            domain: self.domain,
            accurate_tails: true,
            ..Self::new(0, 0, self.width)
        };
        let layout = Layout::new(&view)?;
        let [right, up, _] = layout.camera.axes.map(DVec3::from);
        let ([columns, rows], [width, height]) = (self.pixels, self.extent());
        let from_center = |pixel: usize| {
            let along = |index: usize, count: usize| (index as f64 + 0.5) / count as f64 - 0.5;
            right * width * along(pixel % columns, columns)
                + up * height * along(pixel / columns, rows)
        };
        let coverage = radii.map(|radii| view.coverage(device, &layout, points, radii));
        let coverage = coverage.transpose()?;
        if points.is_empty() {
            return Ok(vec![None; columns * rows]);
        }
        let single_box = Some(layout.camera.periods)
            .filter(|&sides| sides != [0.0; 3] && layout.periods == [0.0; 2]);
        let is_in_gas = |pixel: usize| {
            let is_within = |sides| (2.0 * from_center(pixel).abs()).cmple(sides).all();
            single_box.map(DVec3::from).is_none_or(is_within)
                && coverage.as_ref().is_none_or(|map| map[pixel] > 0.0)
        };

        let mut plan = Nearest::new(1)
            .domain(self.domain)
            .plan(device, points.len())?;
        let (points, center) = (device.upload_as(points)?, DVec3::from(self.center));
        let mut cells = vec![None; columns * rows];
        for first in (0..cells.len()).step_by(PIXELS_PER_SEARCH) {
            let batch = (first..cells.len().min(first + PIXELS_PER_SEARCH)).into_par_iter();
            let pixels: Vec<_> = batch.filter(|&pixel| is_in_gas(pixel)).collect();
            let queries = pixels.par_iter().map(|&pixel| center + from_center(pixel));
            let queries = device.upload_as(&queries.collect::<Vec<_>>())?;
            let mut indices = Buffer::scratch(device, pixels.len())?;
            let found = Found::new().indices(indices.view_mut());
            plan.run_at(points.view(), queries.view(), found)?;
            for (pixel, index) in pixels.into_iter().zip(indices.to_vec()?) {
                cells[pixel] = Some(index);
            }
        }
        Ok(cells)
    }

    /// A map that is positive where the plane is within reach of some cell.
    ///
    /// Asking only the nearest cell would leave holes where small cells border on large ones.
    fn coverage(
        &self,
        device: &Device,
        layout: &Layout,
        points: &[impl Copy + Into<[f64; 3]>],
        radii: &[f64],
    ) -> Result<Vec<f64>> {
        require_len("cell radii", radii.len(), points.len())?;
        if let Some(index) =
            (radii.iter()).position(|radius| !(0.0..f64::INFINITY).contains(radius))
        {
            return Err(Error::OutOfRange {
                quantity: "cell radius",
                index,
                problem: "negative or not finite",
            });
        }
        // Each cell's reach cuts the plane in a disk, which is drawn as a projected particle.
        let disk = |(&point, radius): (&_, &f64)| {
            let depth = layout.camera.view::<f64>(Into::into(point))[2];
            let squared = (CELL_REACH * radius).powi(2) - depth * depth;
            let radius = squared.max(0.0).sqrt().min(layout.camera.largest_radius);
            (radius, f64::from(squared > 0.0))
        };
        let (disk_radii, weights): (Vec<_>, Vec<_>) = points.iter().zip(radii).map(disk).unzip();
        self.map(device, points, &disk_radii, &weights)
    }
}
