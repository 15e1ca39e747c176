//! Running users' kernels on a set.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::Kernel;
use corpuscle_kernels::loops::{
    Access, Job, Neighborhood, PairKernel, PairLoop, ParticleKernel, ParticleLoop, Totals,
};
use rayon::prelude::*;

use super::bind::{self, Use};
use super::handles::Key;
use super::queue::{Command, Launch, Tables};
use super::{Bind, NeighborSearch, ParticleSet};
use crate::device::natively;
use crate::error::require;
use crate::{Device, Module, Real, Result};

/// If one thread for each particle would give a multiprocessor fewer threads than this, several threads
/// share a particle.
const THREADS_WANTED: usize = 512;

/// Fewer than for other loops, since a sum over neighbors takes far longer.
pub(super) const ROWS_PER_CPU_TASK: usize = 256;

impl<T: Real> ParticleSet<T> {
    /// Enqueues `kernel` on each particle. `own` has a handle for each of its declared types, and
    /// `module` lists `ParticleLoop<K>`.
    pub fn particle_loop<K: ParticleKernel>(
        &mut self,
        module: &Module,
        kernel: K,
        own: impl Bind<K::Own>,
    ) -> Result<()> {
        self.queue.check::<ParticleLoop<K>>(module)?;
        let command = self.command(module, kernel, bind::list(own), launch_particles::<T, K>)?;
        self.submit(command)
    }

    /// Enqueues `kernel` on each particle and its `neighbors`. `own` and `other` have a handle for
    /// each of its declared types, and `module` lists `PairLoop<K>`. Waits if the search has to be
    /// built, or is about due.
    pub fn pair_loop<K: PairKernel<Real = T>>(
        &mut self,
        module: &Module,
        neighbors: NeighborSearch,
        kernel: K,
        own: impl Bind<K::Own>,
        other: impl Bind<K::Other>,
    ) -> Result<()> {
        self.queue.check::<PairLoop<K>>(module)?;
        let command = Command {
            search: Some(self.index(neighbors.0)?),
            others: self.indices(other)?,
            ..self.command(module, kernel, bind::list(own), launch_pairs::<K>)?
        };
        self.submit(command)
    }

    pub(super) fn indices<A>(&self, handles: impl Bind<A>) -> Result<Vec<usize>> {
        bind::list(handles)
            .into_iter()
            .map(|(key, _)| self.index(key))
            .collect()
    }

    pub(super) fn command(
        &self,
        module: &Module,
        kernel: impl Pod,
        own: Vec<(Key, Use)>,
        launch: Launch<T>,
    ) -> Result<Command<T>> {
        let mut command = Command {
            module: *module,
            launch,
            constants: [0; 32],
            own: Vec::new(),
            search: None,
            links: None,
            others: Vec::new(),
            is_central: false,
            age: 0,
            refreshes: false,
        };
        bytemuck::bytes_of_mut(&mut command.constants)[..size_of_val(&kernel)]
            .copy_from_slice(bytemuck::bytes_of(&kernel));
        for (key, used) in own {
            let index = if used == Use::Reads {
                self.index(key)?
            } else {
                self.writable(key)?
            };
            let clashes = |&(earlier, how): &(usize, Use)| {
                earlier == index && (how, used) != (Use::Reads, Use::Reads)
            };
            let alone = !command.own.iter().any(clashes);
            require(
                alone,
                "what a kernel changes",
                &self.data[index].name,
                "given to it only once",
            )?;
            command.own.push((index, used));
        }
        Ok(command)
    }
}

/// # Safety
/// The job's slots are live on `device` and of the kernel's types.
unsafe fn launch_particles<T: Real, K: ParticleKernel>(
    device: &Device,
    module: &Module,
    around: &Neighborhood<T>,
    _: &Tables<T>,
) -> Result<()> {
    let kernel = ParticleLoop::<K>::new(around.job);
    // SAFETY: the caller's promise, and each particle is visited once.
    device.stage("loops/particles", || unsafe {
        launch_each::<_, K::Own>(
            device,
            module,
            &around.job,
            kernel,
            4096,
            #[inline(always)]
            |kernel, index, totals| kernel.visit(index, totals),
        )
    })
}

/// Launches a loop with one thread for a particle. `visit` is its work on one, for the CPU.
///
/// # Safety
/// The job is the kernel's and live on `device`, and its slots are of the types of `Own`.
pub(super) unsafe fn launch_each<L: Kernel + Sync, Own: Access>(
    device: &Device,
    module: &Module,
    job: &Job,
    kernel: L,
    task_len: usize,
    visit: impl Fn(&L, usize, &mut Totals) + Sync,
) -> Result<()> {
    let blocks = (job.particles as usize).div_ceil(L::BLOCK as usize);
    // Every warp adds to the same totals, one after another.
    let blocks = blocks.min(if Own::TOTALS > 0 { 4 } else { 32 } * device.multiprocessors());
    // SAFETY: the caller's promise.
    unsafe {
        device.launch_or_cpu(module, blocks, &kernel, || {
            on_cpu::<_, Own>(job, kernel, task_len, visit)
        })
    }
}

/// # Safety
/// As for [`launch_particles`], and the neighborhood is that of the job's particles.
pub(super) unsafe fn launch_pairs<K: PairKernel>(
    device: &Device,
    module: &Module,
    around: &Neighborhood<K::Real>,
    _: &Tables<K::Real>,
) -> Result<()> {
    let (rows, large) = (around.search.rows.len(), around.search.large_rows as usize);
    let team = (THREADS_WANTED * device.multiprocessors() / rows).clamp(1, 8);
    // SAFETY: the caller's promise, and the two parts have each row once.
    unsafe {
        if large < rows {
            launch_rows::<K>(
                device,
                module,
                &around.part(0..rows - large),
                team,
                ROWS_PER_CPU_TASK,
            )?;
        }
        // A large particle has as many neighbors as thousands of others.
        if large > 0 {
            launch_rows::<K>(device, module, &around.part(rows - large..rows), 32, 1)?;
        }
    }
    Ok(())
}

/// On a GPU about `team` threads share a row.
///
/// # Safety
/// As for [`launch_pairs`].
#[inline(never)]
unsafe fn launch_rows<K: PairKernel>(
    device: &Device,
    module: &Module,
    around: &Neighborhood<K::Real>,
    team: usize,
    rows_per_cpu_task: usize,
) -> Result<()> {
    let (job, rows) = (&around.job, around.search.rows.len());
    let team_bits = team.next_power_of_two().ilog2();
    let kernel = PairLoop::<K>::new(Neighborhood {
        team_bits: team_bits.into(),
        ..*around
    });
    let blocks = (rows << team_bits).div_ceil(PairLoop::<K>::BLOCK as usize);
    // SAFETY: the caller's promise, and each row is visited once.
    device.stage("loops/pairs", || unsafe {
        device.launch_or_cpu(module, blocks, &kernel, || {
            on_cpu::<_, K::Own>(
                job,
                kernel,
                rows_per_cpu_task,
                #[inline(always)]
                |kernel, index, totals| kernel.visit(index, totals),
            )
        })
    })
}

/// Calls `visit` for each of the job's particles, and sums the totals in a fixed order.
///
/// # Safety
/// The job is live on the host, and its slots are of the types of `Own`.
unsafe fn on_cpu<L: Kernel + Sync, Own: Access>(
    job: &Job,
    kernel: L,
    task_len: usize,
    visit: impl Fn(&L, usize, &mut Totals) + Sync,
) -> Result<()> {
    // SAFETY: the caller's promise.
    if unsafe { job.is_halted() } {
        return Ok(());
    }
    let count = job.particles as usize;
    let task = |task: usize| {
        // A copy, which the compiler knows that the kernel's stores cannot change.
        let (kernel, visit, mut totals) = (kernel, &visit, Totals::zeroed());
        natively(
            #[inline(always)]
            move || {
                for index in task * task_len..count.min((task + 1) * task_len) {
                    (*visit)(&kernel, index, &mut totals);
                }
                totals[..Own::TOTALS].to_vec()
            },
        )
    };
    let partials: Vec<_> = Device::catching::<L, _>(|| {
        (0..count.div_ceil(task_len))
            .into_par_iter()
            .map(task)
            .collect()
    })?;
    for totals in partials {
        // SAFETY: the caller's promise, and the tasks are done.
        Own::each_total(&job.own, &totals, &mut |place, sum| unsafe {
            place.write(0, place.read(0) + sum)
        });
    }
    Ok(())
}
