//! Brings the gravity of delivered bodies back to the ranks that sent them.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::gravity::Outputs;
use corpuscle_kernels::gravity::multipole::ZeroField;
use corpuscle_kernels::gravity::results::AddResults;

use crate::device::BUILTIN;
use crate::distributed::Messenger;
use crate::spatial::delivery::Delivery;
use crate::{Buffer, Real, Result};

impl<T: Real> Delivery<T> {
    /// Takes a result for each of the bodies to the sender's `outputs`, and adds to its `work`: see [`AddResults`].
    /// Collective, and waits.
    ///
    /// # Safety
    /// Those are live and exclusive, and each is empty or has a value for each of the inputs.
    pub unsafe fn answer(
        mut self,
        messenger: &mut Messenger,
        results: Buffer<[T; 4]>,
        outputs: Outputs<T>,
        work: Ptr<T>,
    ) -> Result<()> {
        let device = &messenger.device.clone();
        self.bodies = Buffer::scratch(device, 0)?;
        let returned = self.send_back(messenger, &results)?;
        // SAFETY: the caller's promise, and a result has come back for each source.
        unsafe {
            let outputs = Outputs {
                faults: device.faults(),
                ..outputs
            };
            if outputs.adds == 0 {
                device.for_each(&BUILTIN, &ZeroField { outputs })?;
            }
            let add = AddResults {
                bodies: self.sources.ptr(),
                results: returned.ptr(),
                outputs,
                work,
            };
            device.stage("ranks/unpack", || device.for_each(&BUILTIN, &add))
        }
    }
}
