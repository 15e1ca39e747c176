//! The emulator catches the mistakes that it is there to catch.

use std::collections::HashSet;

use bytemuck::{Pod, Zeroable};
use corpuscle::{Device, Error, Module, Result};
use corpuscle_kernels::arch::{atomic, shared, thread, warp};
use corpuscle_kernels::{Kernel, Ptr, export_kernels};

const SOUND: u64 = 0;
const NO_BARRIER: u64 = 1;
const HALF_A_BARRIER: u64 = 2;
const HALF_A_SHUFFLE: u64 = 3;
const PAST_THE_END: u64 = 4;
const PAST_SHARED_MEMORY: u64 = 5;
const TICKETS: u64 = 6;

/// Reverses a block's thread indices through shared memory, or makes the mistake named.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Reverse {
    out: Ptr<u32>,
    mistake: u64,
}

impl Kernel for Reverse {
    const BLOCK: u32 = 64;
    const SHARED_BYTES: u32 = 64 * 4;

    unsafe fn run(&self) {
        let own = thread::thread_idx_x();
        let slots = shared::array::<u32>(0, 64 + usize::from(self.mistake == PAST_SHARED_MEMORY));
        let index = (thread::block_idx_x() * 64 + own) as usize;
        // SAFETY: only the emulator runs this, and it stops at each mistake.
        unsafe {
            slots.write(own as usize, own);
            match self.mistake {
                NO_BARRIER => {}
                HALF_A_BARRIER if own < 32 => {}
                HALF_A_SHUFFLE if own.is_multiple_of(2) => _ = warp::shuffle(own, 0),
                TICKETS => {
                    return self
                        .out
                        .write(index + 1, atomic::fetch_add_u32(self.out, 0, 1));
                }
                _ => thread::sync_threads(),
            }
            let shift = if self.mistake == PAST_THE_END { 2 } else { 0 };
            self.out.write(index + shift, slots.read(63 - own as usize));
        }
    }
}

export_kernels!(reverse: Reverse);

fn launch(device: &Device, module: Module, mistake: u64) -> Result<Vec<u32>> {
    let mut out = device.zeros(129)?;
    let kernel = Reverse {
        out: out.view_mut().ptr(),
        mistake,
    };
    // SAFETY: see the kernel.
    unsafe { device.launch(&module, 2, &kernel)? };
    out.to_vec()
}

fn emulate(seed: u64, mistake: u64) -> Result<Vec<u32>> {
    launch(&Device::emulated(seed), without_ptx(EXPORTS), mistake)
}

fn without_ptx(exports: &'static [corpuscle_kernels::Export]) -> Module {
    // SAFETY: there is no PTX to be wrong.
    unsafe { Module::new("", exports) }
}

#[test]
fn a_missing_barrier_reads_poison() -> Result<()> {
    let reversed: Vec<u32> = (0..128).map(|index| 63 - index % 64).chain([0]).collect();
    for seed in 0..8 {
        assert_eq!(emulate(seed, SOUND)?, reversed);
        assert!(emulate(seed, NO_BARRIER)?.contains(&u32::MAX));
    }
    Ok(())
}

#[test]
fn mistakes_are_errors_that_name_their_place() {
    let cases = [
        (HALF_A_BARRIER, "divergent barrier: part of a block"),
        (HALF_A_SHUFFLE, "divergent barrier: part of a warp"),
        (PAST_THE_END, "index 129 is out of bounds for 129 elements"),
    ];
    for (mistake, words) in cases {
        let message = emulate(1, mistake).unwrap_err().to_string();
        assert!(
            message.contains(words) && message.contains(file!()),
            "{message}"
        );
    }
    assert!(
        emulate(1, PAST_SHARED_MEMORY)
            .unwrap_err()
            .to_string()
            .contains("256 bytes of shared memory")
    );
    assert!(emulate(1, SOUND).is_ok());
}

#[test]
fn the_seed_sets_the_order_of_blocks_and_threads() -> Result<()> {
    assert_eq!(emulate(3, TICKETS)?, emulate(3, TICKETS)?);
    let first_thread = |seed| {
        emulate(seed, TICKETS).unwrap()[1..]
            .iter()
            .position(|&ticket| ticket == 0)
    };
    let firsts: HashSet<_> = (0..40).filter_map(first_thread).collect();
    assert!(firsts.len() > 20);
    assert_eq!(
        firsts
            .iter()
            .map(|thread| thread / 32)
            .collect::<HashSet<_>>()
            .len(),
        4
    );
    Ok(())
}

#[test]
fn a_launch_needs_an_export_and_a_device_with_blocks() {
    for (device, exports) in [(Device::emulated(0), &[][..]), (Device::cpu(), EXPORTS)] {
        assert!(matches!(
            launch(&device, without_ptx(exports), SOUND),
            Err(Error::Kernel { .. })
        ));
    }
}
