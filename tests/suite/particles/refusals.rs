//! What a set refuses, and that it is as good as before afterward.

use bytemuck::{Pod, Zeroable};
use corpuscle::neighbors::Strategy;
use corpuscle::{Device, DeviceKind, Domain, Error, Module, Neighbors, ParticleSet, Result};
use corpuscle_kernels::loops::{ParticleKernel, ParticleLoop, Read, Total, Update};
use corpuscle_kernels::{export_kernels, fingerprint};
use example_kernels::probes::{Drift, Gait, Signature};

use crate::particles::twins::{LEAP, STILL, Twins, WALK};
use crate::spatial::neighbor_plans::assert_refused;
use crate::spatial::neighbor_reference::KERNELS;

on_every_device!(
    a_bad_position_or_cutoff_names_its_id,
    foreign_handles_and_aliases_are_refused,
    a_module_of_another_layout_is_refused,
    running_out_of_memory_leaves_the_set_usable,
    accepted_loops_outlast_running_out_of_memory,
    cancelled_loops_are_counted,
    default_lists_give_way_to_cells_for_want_of_memory,
);

const REST: Drift = Drift {
    gait: STILL,
    growth: 0.0,
};

fn a_bad_position_or_cutoff_names_its_id(device: &Device) -> Result<()> {
    for domain in [Domain::orthogonal([20.0; 3]), Domain::open()] {
        let mut set = ParticleSet::<f32>::new(device, domain)?;
        let (sums, cutoffs) = (set.add_column("sums")?, set.add_column("cutoffs")?);
        // Sorting reverses them, so that no row is its id.
        let good: Vec<_> = (0..20).map(|id| [19.0 - id as f32, 0.0, 0.0]).collect();
        set.add(&good)?;
        let search = set.neighbors(Neighbors::within(1.5))?;
        let run = |set: &mut ParticleSet<f32>| {
            set.pair_loop(
                &KERNELS,
                search,
                Signature::<f32>::zeroed(),
                sums,
                set.ids(),
            )?;
            set.to_vec(sums)
        };
        let expected = run(&mut set)?;
        for value in [f32::NAN, f32::NEG_INFINITY] {
            let mut bad = good.clone();
            (bad[3][1], bad[12][0]) = (value, value);
            set.write(set.positions(), &bad)?;
            for result in [
                run(&mut set).map(drop),
                run(&mut set).map(drop),
                set.sort_in_space(1.0),
                set.wrap(),
            ] {
                assert!(
                    matches!(result, Err(Error::NonFinite { index: 3, .. })),
                    "{result:?}"
                );
            }
            set.write(set.positions(), &good)?;
            assert_eq!(run(&mut set)?, expected);
        }
        set.use_cutoffs(search, cutoffs)?;
        for value in [-1.0, f32::NAN, 1e30] {
            let mut values = [1.5; 20];
            set.write(cutoffs, &values)?;
            assert_eq!(run(&mut set)?, expected);
            values[5] = value;
            set.write(cutoffs, &values)?;
            assert!(matches!(
                run(&mut set),
                Err(Error::OutOfRange {
                    quantity: "cutoff",
                    index: 5,
                    ..
                })
            ));
        }
    }
    Ok(())
}

fn foreign_handles_and_aliases_are_refused(device: &Device) -> Result<()> {
    let (mut twins, mut stranger) = (Twins::new(device, 10)?, Twins::new(device, 3)?);
    let (search, foreign) = (
        twins.search(Neighbors::within(2.0))?,
        stranger.search(Neighbors::within(2.0))?,
    );
    let handle = "a column, global, table or search";
    assert_refused(twins.wander(foreign, WALK), handle);
    let Twins {
        set,
        state,
        cutoff,
        sum,
        ..
    } = &mut twins;
    let sums = set.add_column("sums")?;
    assert_refused(set.to_vec(stranger.state), handle);
    assert_refused(set.get(stranger.sum), handle);
    assert_refused(set.remove(stranger.state), handle);
    assert_refused(set.use_cutoffs(search.0, stranger.cutoff), handle);
    assert_refused(
        set.particle_loop(
            &KERNELS,
            REST,
            (set.positions(), stranger.state, *cutoff, *sum),
        ),
        handle,
    );
    assert_refused(
        set.pair_loop(
            &KERNELS,
            search.0,
            Signature::<f32>::zeroed(),
            sums,
            stranger.set.ids(),
        ),
        handle,
    );
    assert_refused(set.write(set.ids(), &[0; 10]), "a column to change");
    assert_refused(set.exclude(search.0, &[[0, 10]]), "an excluded id");
    assert_refused(set.add_column::<f32>("state"), "the name");
    assert_refused(set.column::<f32>("state"), "the column");
    assert!(matches!(
        set.write(*state, &[0; 9]),
        Err(Error::LengthMismatch { .. })
    ));

    let original = std::mem::replace(&mut twins.state, twins.set.column("now")?);
    assert_refused(twins.wander(search, WALK), "what a kernel changes");
    twins.state = original;
    twins.wander(search, WALK)?;
    twins.compare()
}

/// `Drift` as it might be after an edit: as large, but it only reads the cutoff.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Edited(Drift);

impl ParticleKernel for Edited {
    type Own = (Update<[f32; 3]>, Read<u32>, Read<f32>, Total<f64>);

    fn apply(&self, _: &mut Self::Own) {}
}

export_kernels! { probe_drift: ParticleLoop<Edited> }

/// The first lines of the PTX that a build with `cuda` makes of the example kernels.
fn stamp() -> String {
    let (package, files) = example_kernels::EXPORTS[0].source().unwrap();
    let lines = (files.iter()).map(|(name, hash)| format!("// source: {hash:x} {name}\n"));
    lines.collect::<String>() + &format!("// source: 0 {package}/Cargo.toml\n")
}

fn a_module_of_another_layout_is_refused(device: &Device) -> Result<()> {
    let layout = fingerprint::<ParticleLoop<Drift>>();
    let ptx = match include_str!(concat!(env!("OUT_DIR"), "/example_kernels.ptx")) {
        "" => format!(
            "{}.visible .entry probe_drift(\n{{\n// layout: {layout}\n}}\n",
            stamp()
        )
        .leak(),
        real => real,
    };
    let Twins {
        mut set,
        state,
        cutoff,
        sum,
        ..
    } = Twins::new(device, 10)?;
    let own = (set.positions(), state, cutoff, sum);
    // SAFETY: the first is the crate's own PTX, or only read; the second is refused before any launch.
    let [sound, edited] =
        [example_kernels::EXPORTS, EXPORTS].map(|exports| unsafe { Module::new(ptx, exports) });
    set.particle_loop(&sound, REST, own)?;
    for (module, problem) in [(edited, "lays out"), (KERNELS, "not listed")] {
        let error = set.particle_loop(&module, Edited(REST), own).unwrap_err();
        assert!(
            matches!(&error, Error::Kernel { reason, .. } if reason.contains(problem)),
            "{error}"
        );
    }
    // The same sizes do not help if a file differs, in the crate or in a path dependency.
    for (file, problem) in [
        ("example-kernels/src/probes.rs", "another version of"),
        ("corpuscle-kernels/src/arch/real.rs", "another version of"),
        ("example-kernels/Cargo.toml", "another crate"),
    ] {
        let line = ptx.lines().find(|line| line.ends_with(file)).unwrap();
        let changed = ptx.replace(
            line,
            &format!("// source: 1 {}", file.replace("Cargo", "other")),
        );
        // SAFETY: it is refused before any launch.
        let stale = unsafe { Module::new(changed.leak(), example_kernels::EXPORTS) };
        let error = set.particle_loop(&stale, REST, own).unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
    assert_eq!(set.get(sum)?, 7.5);
    Ok(())
}

/// Raises the limit by what each refusal lacks, so that every allocation fails once.
fn running_out_of_memory_leaves_the_set_usable(device: &Device) -> Result<()> {
    let mut twins = Twins::new(device, 40)?;
    let search = twins.search(Neighbors::within(1.5).strategy(Strategy::Verlet))?;
    for growing in [false, true] {
        let (mut limit, mut refusals) = (device.memory_in_use(), 0);
        loop {
            device.set_memory_limit(Some(limit));
            let result = if growing {
                twins.set.add(&[[0.0; 3]; 30]).map(drop)
            } else {
                twins.wander(search, WALK)
            };
            match result {
                Err(Error::OutOfMemory {
                    needed, available, ..
                }) => limit += needed - available,
                result => break result?,
            }
            refusals += 1;
            twins.compare()?;
        }
        assert!(refusals > 3);
        device.set_memory_limit(None);
        if !growing {
            twins.wander(search, WALK)?;
            twins.compare()?;
        }
    }
    assert!(twins.set.to_vec(twins.set.ids())?.into_iter().eq(0..70));
    Ok(())
}

/// Takes up to `steps` steps that each need a rebuild, under `limit`. Returns how many are accepted.
fn leap(twins: &mut Twins, steps: usize, limit: Option<u64>) -> Result<usize> {
    let search = twins.search(Neighbors::within(1.5))?;
    // Lists that last long make the set look rarely for whether they still hold.
    for _ in 0..12 {
        twins.wander(search, STILL)?;
    }
    twins.compare()?;
    // The next rebuild has to make room for this column when it sorts the particles.
    twins.set.add_column::<[u32; 64]>("wide")?;
    twins.set.device().set_memory_limit(limit);
    for step in 0..steps {
        match twins.wander(search, LEAP) {
            Err(Error::OutOfMemory { .. }) => return Ok(step),
            result => result?,
        }
    }
    Ok(steps)
}

fn accepted_loops_outlast_running_out_of_memory(device: &Device) -> Result<()> {
    for steps in [4, 30, 200] {
        let mut twins = Twins::new(device, 40)?;
        leap(&mut twins, steps, Some(0))?;
        if let Err(error) = twins.set.wait() {
            assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
            assert!(twins.set.to_vec(twins.state).is_err());
        }
        device.set_memory_limit(None);
        twins.compare()?;
    }
    Ok(())
}

fn cancelled_loops_are_counted(device: &Device) -> Result<()> {
    let (mut short, mut full) = (Twins::new(device, 40)?, Twins::new(device, 40)?);
    let accepted = leap(&mut short, 200, Some(0))?;
    let cancelled = short.set.cancel_queued_loops()?;
    // The CPU looks at once whether the lists hold, and so queues nothing.
    assert_eq!(cancelled == 0, device.kind() == DeviceKind::Cpu);
    let found = short.set.to_vec(short.state)?;
    device.set_memory_limit(None);
    leap(&mut full, accepted - cancelled, None)?;
    assert_eq!(found, full.set.to_vec(full.state)?);
    Ok(())
}

fn default_lists_give_way_to_cells_for_want_of_memory(device: &Device) -> Result<()> {
    let held = |settings: Neighbors, limit| {
        device.set_memory_limit(limit);
        let mut twins = Twins::new(device, 200)?;
        let search = twins.search(settings)?;
        twins.wander(search, WALK)?;
        twins.compare().map(|()| device.memory_in_use())
    };
    let settings = Neighbors::within(2.5);
    let (cells, lists) = (
        held(settings.strategy(Strategy::Cells), None)?,
        held(settings, None)?,
    );
    assert!(lists > cells + 200 * 100 * 4);
    // Wherever the limit falls between the two.
    for limit in [cells + 2000, lists - 2000] {
        assert!(held(settings, Some(limit))? <= limit);
    }
    let result = held(settings.strategy(Strategy::Verlet), Some(cells + 2000));
    assert!(matches!(result, Err(Error::OutOfMemory { .. })));
    Ok(())
}

/// On a GPU it would cost the context.
#[test]
fn a_panicking_kernel_is_an_error() -> Result<()> {
    let backward = Gait {
        stride: -1.0,
        jump: 0.0,
    };
    for device in [Device::cpu(), Device::emulated(0)] {
        let mut twins = Twins::new(&device, 50)?;
        let search = twins.search(Neighbors::within(1.5))?;
        twins.wander(search, WALK)?;
        for result in [twins.wander(search, backward), twins.drift(backward, 0.0)] {
            assert!(
                matches!(result, Err(Error::Kernel { reason, .. }) if reason == "a negative stride")
            );
        }
        twins.drift(STILL, 0.0)?;
        assert_eq!(twins.set.get(twins.sum)?, 37.5);
    }
    Ok(())
}
