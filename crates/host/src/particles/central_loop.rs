//! Running a central force once for each pair.

use bytemuck::Zeroable;
use corpuscle_kernels::loops::{CentralKernel, CentralLoop, ForceSums, Neighborhood, PairLoop};

use super::loops::launch_pairs;
use super::queue::{Command, Tables};
use super::{Bind, NeighborSearch, ParticleSet, bind};
use crate::{Device, Module, Real, Result};

impl<T: Real> ParticleSet<T> {
    /// As [`pair_loop`](Self::pair_loop), and `module` lists `CentralLoop<K>` too. On a GPU it computes
    /// each pair only once, if the search has [`Strategy::Cells`](crate::neighbors::Strategy::Cells) and one
    /// cutoff. [`Neighbors::for_central_forces`](crate::Neighbors::for_central_forces) chooses that where it pays.
    pub fn central_loop<K: CentralKernel<Real = T>>(
        &mut self,
        module: &Module,
        neighbors: NeighborSearch,
        kernel: K,
        own: impl Bind<K::Own>,
        other: impl Bind<K::Other>,
    ) -> Result<()> {
        self.queue.check::<PairLoop<K>>(module)?;
        self.queue.check::<CentralLoop<K>>(module)?;
        let index = self.index(neighbors.0)?;
        let search = &self.searches[index];
        let is_central = self.device.has_warps()
            && search.cell_search.settings.suits_central_loops()
            && search.cutoffs.is_none()
            && !self.is_split();
        if is_central && !search.cell_search.links_ghosts {
            self.search_to_change(neighbors)?.cell_search.links_ghosts = true;
        }
        let command = Command {
            search: Some(index),
            others: self.indices(other)?,
            is_central,
            ..self.command(module, kernel, bind::list(own), launch_central::<K>)?
        };
        self.submit(command)
    }

    /// Where a loop that computes each pair once adds up the forces. For any other loop it is empty.
    pub(super) fn force_sums(&mut self, command: &Command<T>) -> Result<ForceSums> {
        let search =
            (command.search.filter(|_| command.is_central)).map(|index| &mut self.searches[index]);
        // In a folded grid, a group could meet one particle in two cells.
        let Some(search) = search.filter(|search| !search.cell_search.layouts.small.is_folded())
        else {
            return Ok(ForceSums::zeroed());
        };
        let (links, room) = (search.cell_search.links(), search.force_sums.len());
        let sums = search.force_sums.reserve_with_slack(3 * links.len())?;
        if sums.len() > room {
            search.force_sums.clear()?;
        }
        Ok(ForceSums { sums, links })
    }
}

/// # Safety
/// As for [`launch_pairs`], and the sums are empty or those of the search.
unsafe fn launch_central<K: CentralKernel>(
    device: &Device,
    module: &Module,
    around: &Neighborhood<K::Real>,
    tables: &Tables<K::Real>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        if tables.forces.sums.is_empty() {
            return launch_pairs::<K>(device, module, around, tables);
        }
        device.stage("loops/central forces", || {
            let phases = CentralLoop::<K>::phases(*around, tables.forces);
            (phases.iter())
                .try_for_each(|kernel| device.launch(module, kernel.blocks() as u32, kernel))
        })
    }
}
