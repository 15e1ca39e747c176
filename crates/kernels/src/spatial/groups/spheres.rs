//! The spheres within which the mean density has a given value.

use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::spatial::traversal::Tree;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Sums the masses of one level's nodes.
    pub struct WeighNodes<T: Real> {
        pub tree: Tree<T>,
        pub level: [u64; 2],
        /// By index.
        pub masses: Ptr<T>,
        pub node_masses: Ptr<f64>,
    }
}

impl<T: Real> ForEach for WeighNodes<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        (self.level[1] - self.level[0]) as usize
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let node = self.level[0] as usize + index;
        // SAFETY: this call alone writes this node, and reads only points and the level below.
        unsafe {
            let (places, children) = self.tree.nodes.get(node as u32);
            let mass = match self.level[0] {
                0 => places
                    .map(|place| {
                        self.masses
                            .read(self.tree.point(place).index as usize)
                            .to_f64()
                    })
                    .sum(),
                _ => children
                    .map(|child| self.node_masses.read(child as usize))
                    .sum(),
            };
            self.node_masses.write(node, mass);
        }
    }
}

arguments! {
    /// Finds the mass and the radius of the sphere around each center.
    pub struct FindSpheres<T: Real> {
        pub tree: Tree<T>,
        pub masses: Ptr<T>,
        pub node_masses: Ptr<f64>,
        /// The mass of a sphere of radius 1.
        pub unit_mass: f64,
        pub centers: Ptr<[T; 3]>,
        /// A guess of each mass, which becomes the result.
        pub found: Ptr<f64>,
    }
}

arguments! {
    /// Replaces each mass by that within its sphere. This is one round of the search, for one rank's particles.
    pub struct WeighSpheres<T: Real> {
        pub spheres: FindSpheres<T>,
    }
}

impl<T: Real> ForEach for WeighSpheres<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.spheres.centers.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let FindSpheres { centers, found, .. } = self.spheres;
        // SAFETY: this call alone touches this result, and all else is only read.
        unsafe {
            found.write(
                index,
                self.spheres
                    .enclosed(centers.read(index), found.read(index)),
            )
        }
    }
}

impl<T: Real> FindSpheres<T> {
    /// The mass that is within the sphere of this `mass`.
    ///
    /// # Safety
    /// The tree and its masses are live.
    #[inline(always)]
    unsafe fn enclosed(&self, center: [T; 3], mass: f64) -> f64 {
        let (tree, radius, mut sum) = (
            &self.tree,
            T::from_f64(cube_root(mass / self.unit_mass)),
            0.0,
        );
        // SAFETY: the caller's promise.
        unsafe {
            tree.traverse(
                #[inline(always)]
                |node| {
                    if tree.greatest_distance_squared(center, node) <= radius * radius {
                        sum += self.node_masses.read(node.index as usize);
                        return false;
                    }
                    let is_near = tree.least_distance_squared(center, node) <= radius * radius;
                    for place in if is_near && node.is_leaf {
                        node.places.clone()
                    } else {
                        0..0
                    } {
                        keep_loop_rolled();
                        let point = tree.point(place);
                        if tree.distance_squared(center, point.position) <= radius * radius {
                            sum += self.masses.read(point.index as usize).to_f64();
                        }
                    }
                    is_near
                },
            );
        }
        sum
    }
}

/// Newton's method from a guess by the exponent. The library's function needs a stack on the GPU.
#[inline(always)]
fn cube_root(value: f64) -> f64 {
    let guess = f64::from_bits(value.to_bits() / 3 + (682 << 52));
    (0..5).fold(guess, |root, _| (2.0 * root + value / (root * root)) / 3.0)
}

impl<T: Real> ForEach for FindSpheres<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.centers.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: this call alone touches this result, and all else is only read.
        unsafe {
            let (center, given) = (self.centers.read(index), self.found.read(index));
            let mut search = SphereSearch::new(given);
            while !search.is_over() {
                keep_loop_rolled();
                search.advance(self.enclosed(center, search.mass));
            }
            self.found.write(index, search.mass);
        }
    }
}

/// The sphere grows until it holds less than its own mass. It then shrinks to what it holds, again and again, which
/// ends at the outermost radius below that where the two are equal.
#[derive(Clone, Copy)]
pub struct SphereSearch {
    pub mass: f64,
    is_growing: bool,
    is_found: bool,
}

impl SphereSearch {
    #[inline(always)]
    pub fn new(guess: f64) -> Self {
        Self {
            mass: 1.5 * guess,
            is_growing: true,
            is_found: false,
        }
    }

    #[inline(always)]
    pub fn is_over(&self) -> bool {
        self.is_found || self.mass <= 0.0
    }

    /// Takes the mass that is `within` the present sphere.
    #[inline(always)]
    pub fn advance(&mut self, within: f64) {
        self.is_growing &= within > self.mass;
        self.is_found = !self.is_growing && within >= self.mass;
        if !self.is_found {
            self.mass = if self.is_growing {
                1.5 * within
            } else {
                within
            };
        }
    }
}
