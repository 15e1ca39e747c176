//! A device that opens on another thread.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};

use corpuscle::Device;

use crate::{Error, Result};

type Opener = JoinHandle<corpuscle::Result<Device>>;

pub(crate) struct OpeningDevice {
    device: OnceLock<Device>,
    /// Taken by the first to wait.
    opener: Mutex<Option<Opener>>,
}

impl OpeningDevice {
    pub fn ready(device: Device) -> Self {
        Self {
            device: device.into(),
            opener: Mutex::new(None),
        }
    }

    pub fn start(open: impl FnOnce() -> corpuscle::Result<Device> + Send + 'static) -> Self {
        Self {
            device: OnceLock::new(),
            opener: Mutex::new(Some(thread::spawn(open))),
        }
    }

    pub fn is_open(&self) -> bool {
        self.device.get().is_some()
    }

    /// Only the first call tells why the device did not open.
    pub fn wait(&self) -> Result<&Device> {
        let mut opener = self.opener.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opener) = opener.take() {
            let device =
                (opener.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            return Ok(self.device.get_or_init(|| device));
        }
        (self.device.get()).ok_or_else(|| Error::Input("the device could not be opened".into()))
    }
}

impl Drop for OpeningDevice {
    /// A process must not exit while the driver starts.
    fn drop(&mut self) {
        let opener = self
            .opener
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        drop(opener.take().map(JoinHandle::join));
    }
}
