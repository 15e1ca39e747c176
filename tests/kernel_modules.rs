//! Kernels in a `#[corpuscle::kernels]` module. scripts/check-dependent checks its error messages.

use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones};
use corpuscle::{Device, DeviceKind, Domain, ParticleSet, Real, Result};

#[corpuscle::kernels]
mod kernels {
    use corpuscle::loops::{Pair, ParticleKernel, Update};
    use corpuscle::md::{Interaction, Potential};
    use corpuscle::{ForEach, Kernel, Ptr, Real, arch};

    pub const FUNCTIONS: usize = 40;

    /// Every math function, at an argument between 0 and 1.
    pub fn functions<T: Real>(x: T) -> [T; FUNCTIONS] {
        let y = x + T::ONE;
        let (sine, cosine) = x.sin_cos();
        #[rustfmt::skip]
        let values = [
            x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y), sine, cosine,
            x.sinh(), x.cosh(), x.tanh(), x.asinh(), y.acosh(), x.atanh(),
            x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.ln_1p(), x.log2(), x.log10(),
            x.powi(-5), x.powf(y), x.sqrt(), x.cbrt(), x.hypot(y), x.erf(), x.erfc(),
            y.floor(), y.ceil(), y.round(), y.round_ties_even(), y.trunc(), y.fract(),
            (-x).abs(), x.copysign(-y), x.min(y), x.max(y), x.mul_add(x, y),
        ];
        values
    }

    pub struct Tabulate<T> {
        pub arguments: Ptr<T>,
        pub values: Ptr<[T; FUNCTIONS]>,
    }

    impl<T: Real> ForEach for Tabulate<T> {
        fn count(&self) -> usize {
            self.arguments.len()
        }

        unsafe fn element(&self, index: usize) {
            // SAFETY: both arrays have this element, and only this call writes it.
            unsafe {
                self.values
                    .write(index, functions(self.arguments.read(index)))
            }
        }
    }

    pub struct LaneIds(pub Ptr<u32>);

    impl Kernel for LaneIds {
        const BLOCK: u32 = 64;

        unsafe fn run(&self) {
            let index = arch::thread::thread_idx_x() as usize;
            // SAFETY: there is one block, and one element for each of its threads.
            unsafe { self.0.write(index, arch::warp::lane_id()) }
        }
    }

    /// Named only through an alias in an associated type.
    #[derive(Clone, Debug, PartialEq)]
    pub struct Spin {
        pub angle: f32,
        pub turns: u32,
    }

    type Spins = Update<Spin>;

    /// Named only by a field.
    pub struct Rate(pub f32);

    pub struct Turn {
        pub rate: Rate,
    }

    impl ParticleKernel for Turn {
        type Own = Spins;

        fn apply(&self, spin: &mut Spins) {
            spin.angle += helpers::angle(self.rate.0);
            spin.turns += 1;
        }
    }

    mod helpers {
        /// Not plain data, which is fine as no kernel holds it.
        struct Choice(bool);

        pub fn angle(slope: f32) -> f32 {
            let choice = Choice(super::FUNCTIONS > 0);
            if choice.0 { slope.atan() } else { 0.0 }
        }
    }

    pub struct TwelveSix {
        pub sigma: f64,
    }

    impl Potential for TwelveSix {
        type Real = f64;

        fn at(&self, pair: Pair<f64>) -> Interaction<f64> {
            let sixth = (pair.distance() / self.sigma).powi(-6);
            let slope = (24.0 - 48.0 * sixth) * sixth / pair.distance_squared;
            Interaction::new(4.0 * sixth * (sixth - 1.0), slope)
        }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    pub fn for_the_host() -> std::string::String {
        crate::NAME.into()
    }
}

/// A second module, with a kernel of the same name.
#[corpuscle::kernels]
mod other {
    use corpuscle::loops::{ParticleKernel, Update};

    pub struct Turn;

    impl ParticleKernel for Turn {
        type Own = Update<u32>;

        fn apply(&self, count: &mut Update<u32>) {
            // The GPU's build must see the same features as the host's.
            #[cfg(feature = "cuda")]
            const STEP: u32 = 7;
            #[cfg(not(any(feature = "cuda", target_arch = "nvptx64")))]
            const STEP: u32 = 7;
            **count += STEP;
        }
    }
}

const NAME: &str = "host";

fn math_matches_the_host<T: Real>(device: &Device) -> Result<()> {
    let arguments = [0.125, 0.5, 0.875].map(T::from_f64);
    let uploaded = device.upload(&arguments)?;
    let mut values = device.zeros(arguments.len())?;
    let kernel = kernels::Tabulate {
        arguments: uploaded.view().ptr(),
        values: values.view_mut().ptr(),
    };
    // SAFETY: the buffers have equal lengths, and outlive the wait in `to_vec`.
    unsafe { device.for_each(&kernels::MODULE, &kernel)? };
    for (x, found) in arguments.into_iter().zip(values.to_vec()?) {
        for (index, expected) in kernels::functions(x.to_f64()).into_iter().enumerate() {
            let error = (found[index].to_f64() - expected).abs();
            assert!(
                error <= 8.0 * T::EPSILON * expected.abs(),
                "function {index} at {x}"
            );
        }
    }
    Ok(())
}

fn every_kind_of_kernel_runs(device: &Device) -> Result<()> {
    math_matches_the_host::<f32>(device)?;
    math_matches_the_host::<f64>(device)?;

    if device.kind() != DeviceKind::Cpu {
        let mut lanes = device.zeros(64)?;
        let kernel = kernels::LaneIds(lanes.view_mut().ptr());
        // SAFETY: the buffer has an element for each thread, and outlives the wait in `to_vec`.
        unsafe { device.launch(&kernels::MODULE, 1, &kernel)? };
        assert_eq!(lanes.to_vec()?, Vec::from_iter((0..32).chain(0..32)));
    }

    let mut particles = ParticleSet::<f32>::new(device, Domain::orthogonal([4.0; 3]))?;
    let (spins, counts) = (
        particles.add_column("spin")?,
        particles.add_column("count")?,
    );
    particles.add(&[[1.0; 3]])?;
    let rate = kernels::Rate(1.0);
    particles.particle_loop(&kernels::MODULE, kernels::Turn { rate }, spins)?;
    particles.particle_loop(&other::MODULE, other::Turn, counts)?;
    let spin = particles.to_vec(spins)?[0];
    assert!((spin.angle - std::f32::consts::FRAC_PI_4).abs() < 1e-6 && spin.turns == 1);
    assert_eq!(particles.to_vec(counts)?, [7]);
    assert!(
        particles
            .particle_loop(&kernels::MODULE, other::Turn, counts)
            .is_err()
    );

    let atoms = Atoms::lattice(Lattice::FaceCentered, [3; 3], 0.8)?;
    let dynamics = Dynamics::new(0.005);
    let own = ForceField::new(kernels::TwelveSix { sigma: 1.05 }, 2.5).module(&kernels::MODULE);
    let built_in = ForceField::new(LennardJones::<f64>::new(1.0, 1.05), 2.5);
    let found = dynamics.start(device, &own, &atoms)?.measure()?.energy;
    let expected = dynamics.start(device, &built_in, &atoms)?.measure()?.energy;
    assert!((found / expected - 1.0).abs() < 1e-12, "{found} {expected}");
    Ok(())
}

#[test]
fn kernels_run_on_the_cpu_and_the_emulator() -> Result<()> {
    assert_eq!(kernels::for_the_host(), NAME);
    every_kind_of_kernel_runs(&Device::cpu())?;
    every_kind_of_kernel_runs(&Device::emulated(1))
}

#[test]
#[ignore = "needs a GPU"]
fn kernels_run_on_gpu() -> Result<()> {
    every_kind_of_kernel_runs(&Device::cuda(0)?)
}

#[test]
#[cfg(feature = "cuda")]
fn with_rust_src_the_ptx_has_every_kernel_and_needs_no_library() {
    let ptx = include_str!(env!("CORPUSCLE_KERNELS_PTX"));
    assert!(!ptx.contains(".extern .func"));
    for (module, count) in [(&kernels::MODULE, 7), (&other::MODULE, 1)] {
        let listing = format!("{module:?}");
        let exports = listing.split("Export(").skip(1);
        let names = Vec::from_iter(exports.filter_map(|rest| rest.split(')').next()));
        assert_eq!(names.len(), count, "{names:?}");
        for name in names {
            assert!(ptx.contains(&format!(".visible .entry {name}(")), "{name}");
        }
    }
}
