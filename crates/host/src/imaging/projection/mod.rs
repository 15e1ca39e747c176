//! Maps of SPH particles: column densities, slices and weighted means.
//!
//! A pixel is the mean over its area, so the sum of a column-density map times the pixel's area is
//! the weight in view. Maps are indexed `[vertical][horizontal]`, both ascending.

mod cpu;
mod direct_cpu;
mod factors;
mod layout;
mod plan;
mod profile;
mod radial;
mod tables;
mod tails;
mod voronoi;

use layout::Layout;
pub(crate) use layout::MAX_SIDE;
pub use plan::ProjectionPlan;
pub use voronoi::CELL_REACH;

use crate::device::buffer::bytes_of;
pub use crate::spatial::sph_kernel::SphKernel;
use crate::{Buffer, Device, Domain, Real, Result, View};

/// SPH particles on a device.
#[derive(Clone, Copy, Debug)]
pub struct Particles<'a, T> {
    positions: View<'a, [T; 3]>,
    radii: View<'a, T>,
    weights: View<'a, T>,
    values: Option<View<'a, T>>,
}

impl<'a, T: Real> Particles<'a, T> {
    /// `radii` are support radii, at which the kernels fall to zero; 0 is a point mass. `weights`
    /// are usually masses.
    pub fn new(positions: View<'a, [T; 3]>, radii: View<'a, T>, weights: View<'a, T>) -> Self {
        Self {
            positions,
            radii,
            weights,
            values: None,
        }
    }

    /// The field whose weighted mean is mapped: see [`Projection::mean`].
    pub fn values(self, values: View<'a, T>) -> Self {
        Self {
            values: Some(values),
            ..self
        }
    }
}

/// The settings of a map: the view, the smoothing kernel, and the quantity to map.
///
/// ```
/// use corpuscle::{Device, Projection};
///
/// let projection = Projection::new(64, 64, 4.0);
/// let map = projection.map(&Device::auto()?, &[[0.5f32, 0.0, 9.0]], &[1.2], &[3.0])?;
/// let mass = map.iter().sum::<f64>() * projection.pixel_area();
/// assert!((mass - 3.0).abs() < 1e-5);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Projection {
    pixels: [usize; 2],
    width: f64,
    height: Option<f64>,
    depth: f64,
    center: [f64; 3],
    right: [f64; 3],
    up: [f64; 3],
    domain: Domain,
    kernel: SphKernel,
    slice: bool,
    mean: bool,
    exact: bool,
    accurate_tails: bool,
}

impl Projection {
    /// A column-density map of `columns` × `rows` square pixels, `width` wide. By default it looks
    /// along z at the origin, through all of open space, and uses the cubic spline.
    pub fn new(columns: usize, rows: usize, width: f64) -> Self {
        Self {
            pixels: [columns, rows],
            width,
            height: None,
            depth: f64::INFINITY,
            center: [0.0; 3],
            right: [1.0, 0.0, 0.0],
            up: [0.0, 1.0, 0.0],
            domain: Domain::open(),
            kernel: SphKernel::default(),
            slice: false,
            mean: false,
            exact: false,
            accurate_tails: false,
        }
    }

    /// Sets the view's height, for pixels that are not square.
    pub fn height(self, height: f64) -> Self {
        Self {
            height: Some(height),
            ..self
        }
    }

    /// Maps only the particles whose centers lie in a slab of this thickness around the center,
    /// including its lower face. The slab covers a periodic box at most once. Slices ignore this.
    pub fn depth(self, depth: f64) -> Self {
        Self { depth, ..self }
    }

    /// Sets the center of the view. It is subtracted from the positions in `f64`.
    pub fn center(self, center: impl Into<[f64; 3]>) -> Self {
        Self {
            center: center.into(),
            ..self
        }
    }

    /// Sets the directions of right and up. They need not be unit vectors, and `up` is made
    /// perpendicular to `right`.
    pub fn axes(self, right: impl Into<[f64; 3]>, up: impl Into<[f64; 3]>) -> Self {
        Self {
            right: right.into(),
            up: up.into(),
            ..self
        }
    }

    /// The space that the particles are in: open (the default), or a rectangular box that is
    /// periodic along all three axes. A view along the box's edges shows every periodic image; a
    /// rotated view shows each particle's image nearest the center.
    pub fn domain(self, domain: Domain) -> Self {
        Self { domain, ..self }
    }

    /// Short for [`domain`](Self::domain) with [`Domain::orthogonal`].
    pub fn periodic(self, sides: impl Into<[f64; 3]>) -> Self {
        self.domain(Domain::orthogonal(sides))
    }

    /// The smoothing kernel.
    pub fn kernel(self, kernel: SphKernel) -> Self {
        Self { kernel, ..self }
    }

    /// Maps the density in the plane through the center, instead of the column density. Particles
    /// of radius 0 do not appear in a slice.
    pub fn slice(self, slice: bool) -> Self {
        Self { slice, ..self }
    }

    /// Also maps the weighted mean of the particles' [`values`](Particles::values). This implies
    /// [`accurate_tails`](Self::accurate_tails), and takes at least three times as long as a density.
    pub fn mean(self, mean: bool) -> Self {
        Self { mean, ..self }
    }

    /// Keeps the relative L1 error below 10⁻³ instead of 10⁻². This is several times slower.
    pub fn exact(self, exact: bool) -> Self {
        Self { exact, ..self }
    }

    /// Makes faint pixels as accurate as bright ones, and pixels outside every support exactly
    /// zero. This takes at least twice the time. Without it, an isolated particle has a polygonal
    /// outline on a logarithmic scale.
    pub fn accurate_tails(self, accurate_tails: bool) -> Self {
        Self {
            accurate_tails,
            ..self
        }
    }

    fn needs_accurate_tails(&self) -> bool {
        self.accurate_tails || self.mean
    }

    /// The view's width and height.
    pub fn extent(&self) -> [f64; 2] {
        let square = self.width * self.pixels[1] as f64 / self.pixels[0] as f64;
        [self.width, self.height.unwrap_or(square)]
    }

    /// The area of one pixel.
    pub fn pixel_area(&self) -> f64 {
        let [width, height] = self.extent();
        width / self.pixels[0] as f64 * (height / self.pixels[1] as f64)
    }

    /// The largest support radius that the view can draw.
    pub fn largest_radius(&self) -> Result<f64> {
        Ok(Layout::new(self)?.camera.largest_radius)
    }

    /// The device memory that [`plan`](Self::plan) allocates, or `u64::MAX` for invalid settings.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, particles: usize) -> u64 {
        Layout::new(self).map_or(u64::MAX, |layout| {
            ProjectionPlan::<T>::bytes_needed(self, &layout, device, particles)
        })
    }

    /// Prepares for up to `particles` particles at a time. The plan grows if it is given more. Waits.
    #[inline(never)]
    pub fn plan<T: Real>(&self, device: &Device, particles: usize) -> Result<ProjectionPlan<T>> {
        ProjectionPlan::new(self, device, particles)
    }

    /// Maps host slices, and returns the weight per area (per volume for a slice). Waits.
    pub fn map<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
        radii: &[T],
        weights: &[T],
    ) -> Result<Vec<f64>> {
        let (densities, _) = self.run_once(device, positions, radii, weights, None)?;
        Ok(densities)
    }

    /// Like [`map`](Self::map), but also returns the map of the weighted mean of `values`, which
    /// is NaN where there is no weight. This implies [`mean`](Self::mean). Waits.
    pub fn map_with_mean<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
        radii: &[T],
        weights: &[T],
        values: &[T],
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        (self.clone().mean(true)).run_once(device, positions, radii, weights, Some(values))
    }

    fn run_once<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
        radii: &[T],
        weights: &[T],
        values: Option<&[T]>,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let (count, layout) = (positions.len(), Layout::new(self)?);
        let pixels = self.pixels[0] * self.pixels[1];
        let mean_pixels = values.map_or(0, |_| pixels);
        device.check_memory(
            ProjectionPlan::<T>::bytes_needed(self, &layout, device, count)
                + bytes_of::<T>(5 * count + values.map_or(0, <[T]>::len))
                + bytes_of::<f64>(pixels + mean_pixels),
        )?;
        let mut plan = self.plan(device, count)?;
        let positions = device.upload_as(positions)?;
        let (radii, weights) = (device.upload(radii)?, device.upload(weights)?);
        let values = values.map(|values| device.upload(values)).transpose()?;
        plan.add(Particles {
            values: values.as_ref().map(Buffer::view),
            ..Particles::new(positions.view(), radii.view(), weights.view())
        })?;
        let mut densities = Buffer::scratch(device, pixels)?;
        let mut means = Buffer::scratch(device, mean_pixels)?;
        match values {
            Some(_) => plan.finish_with_mean(densities.view_mut(), means.view_mut())?,
            None => plan.finish(densities.view_mut())?,
        }
        Ok((densities.to_vec()?, means.to_vec()?))
    }
}
