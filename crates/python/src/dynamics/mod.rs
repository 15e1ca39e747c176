//! Simulations that stay on their device between calls.

use std::sync::Mutex;

use corpuscle::Device;

/// A simulation in either precision.
enum Either<Single, Double> {
    Single(Box<Single>),
    Double(Box<Double>),
}

/// Evaluates `$body` for the simulation in `$own`, on its session.
macro_rules! with {
    ($own:expr, $py:expr, $session:expr, |$device:pat_param, $simulation:ident| $body:expr) => {{
        let own = $own
            .0
            .get_mut()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        $session.run_whole($py, |_, _| match own {
            (Either::Single($simulation), $device) => $body,
            (Either::Double($simulation), $device) => $body,
        })
    }};
}

/// With the device that it was started on. A forked process runs that on threads of its own.
type Held<Single, Double> = Mutex<(Either<Single, Double>, Device)>;

// After the macro, which they use.
mod blocks;
mod bodies;
mod molecules;

pub use blocks::Blocks;
pub use bodies::Bodies;
pub use molecules::Molecules;
