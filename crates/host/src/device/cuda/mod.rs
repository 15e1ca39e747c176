//! The GPU behind a `cuda` device.

mod driver;
mod forwarders;
mod library;
mod memory;
mod modules;
mod pinned;

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use corpuscle_kernels::arch::fault::NO_FAULT;
use cust::sys::{self, CUdevice_attribute as Attribute, CUresult};
pub use driver::Event;
use driver::{Queue, check, driver};
pub use library::load_error as driver_load_error;
use modules::Functions;

use crate::{Error, Result};

pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/corpuscle_kernels.ptx"));

/// The version that `cust`'s bindings were made for.
const OLDEST_DRIVER: (u32, u32) = (11, 4);

/// The compute capability that the PTX targets.
const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

pub struct Cuda {
    queue: Arc<Queue>,
    name: String,
    multiprocessors: usize,
    total_bytes: u64,
    cache_bytes: usize,
    /// Whether memory can be allocated and freed in stream order.
    has_pools: bool,
    fault_word: u64,
    functions: Mutex<Functions>,
    /// The addresses of the pinned buffers that no transfer is using.
    spare_pinned: Mutex<Vec<u64>>,
    /// The address of the pinned page that small downloads land in.
    landing: Mutex<u64>,
}

impl Cuda {
    pub fn open(index: usize) -> Result<Self> {
        let found = start_driver()?;
        if index >= found {
            let driver_error = driver_load_error();
            return Err(Error::NoDevice {
                index,
                found,
                driver_error,
            });
        }
        let mut device = 0;
        // SAFETY: writes one integer.
        unsafe { driver!(cuDeviceGet(&mut device, index as i32))? };
        Self::on(Queue::open(device)?)
    }

    /// # Safety
    /// The stream belongs to the context, and both outlive the result.
    pub unsafe fn borrow(context: *mut c_void, stream: *mut c_void) -> Result<Self> {
        start_driver()?;
        // SAFETY: guaranteed by the caller.
        Self::on(unsafe { Queue::borrow(context.cast(), stream.cast()) })
    }

    fn on(queue: Queue) -> Result<Self> {
        let (mut device, mut total_bytes, mut name) = (0, 0, [0u8; 256]);
        // SAFETY: each call writes one value, or at most 255 bytes of the name.
        queue.with(|| unsafe {
            driver!(cuCtxGetDevice(&mut device))?;
            driver!(cuDeviceTotalMem_v2(&mut total_bytes, device))?;
            driver!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))
        })?;
        let name =
            String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default());
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: writes one integer.
            unsafe { driver!(cuDeviceGetAttribute(&mut value, which, device)) }
                .map(|()| value as u32)
        };
        let found = (
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        );
        if found < OLDEST_CAPABILITY {
            let name = name.into_owned();
            return Err(Error::DeviceTooOld { name, found });
        }
        let mut cuda = Self {
            queue: Arc::new(queue),
            name: format!("cuda:{device} ({name})"),
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
                as usize,
            total_bytes: total_bytes as u64,
            cache_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.max(1 << 20)
                as usize,
            has_pools: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 1,
            fault_word: 0,
            functions: Mutex::default(),
            spare_pinned: Mutex::default(),
            landing: Mutex::default(),
        };
        cuda.landing = Mutex::new(cuda.allocate_pinned(pinned::LANDING_BYTES)?);
        cuda.fault_word = cuda.allocate(size_of::<u64>())?;
        cuda.clear_fault()?;
        Ok(cuda)
    }

    pub fn name(&self) -> String {
        self.name.clone()
    }

    pub fn multiprocessors(&self) -> usize {
        self.multiprocessors
    }

    /// The newest version of CUDA that the driver supports, major and minor.
    pub fn driver_version(&self) -> Result<(u32, u32)> {
        driver_version()
    }

    pub fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    pub fn cache_bytes(&self) -> usize {
        self.cache_bytes
    }

    pub fn event(&self) -> Result<Event> {
        Event::new(&self.queue)
    }

    pub fn side_stream(&self) -> Result<Self> {
        Self::on(Queue::beside(&self.queue)?)
    }

    pub fn follow(&self, other: &Self) -> Result<()> {
        self.queue.follow(&other.queue)
    }

    pub fn with_stream<R>(&self, work: impl FnOnce(*mut c_void) -> Result<R>) -> Result<R> {
        self.queue.with(|| work(self.queue.stream.cast()))
    }

    pub fn wait(&self) -> Result<()> {
        self.queue.wait()
    }

    pub fn fault_word(&self) -> u64 {
        self.fault_word
    }

    /// Waits, and returns and clears the fault word.
    ///
    /// # Safety
    /// As for [`Device::wait_with`](crate::Device::wait_with).
    pub unsafe fn take_fault(&self, downloads: &mut [(u64, &mut [u8])]) -> Result<u64> {
        let mut word = NO_FAULT;
        let own = (self.fault_word, bytemuck::bytes_of_mut(&mut word));
        let others = downloads.iter_mut().map(|(from, to)| (*from, &mut **to));
        // SAFETY: guaranteed by the caller, and the word lives as long as `self`.
        unsafe { self.download_small(others.chain([own]).collect())? };
        if word != NO_FAULT {
            self.clear_fault()?;
        }
        Ok(word)
    }

    fn clear_fault(&self) -> Result<()> {
        // SAFETY: the word lives as long as `self`.
        unsafe { self.fill(self.fault_word, size_of::<u64>(), NO_FAULT as u8) }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if self.fault_word != 0 {
            // SAFETY: `on` allocated it.
            unsafe { self.free(self.fault_word) };
        }
        // Queued kernels still need their code.
        let _ = self.queue.wait();
        self.unload_modules();
        let landing = Some(*super::lock(&self.landing)).filter(|&address| address != 0);
        for address in super::lock(&self.spare_pinned).drain(..).chain(landing) {
            // SAFETY: `allocate_pinned` made it, and every transfer has ended.
            unsafe { self.free_pinned(address) };
        }
    }
}

fn driver_version() -> Result<(u32, u32)> {
    let mut version = 0;
    // SAFETY: writes one integer.
    unsafe { driver!(cuDriverGetVersion(&mut version))? };
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

/// Returns the number of GPUs, which is 0 without a driver.
fn start_driver() -> Result<usize> {
    let mut count = 0;
    // SAFETY: each call writes at most one integer.
    unsafe {
        match sys::cuInit(0) {
            CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY => return Ok(0),
            result => check("cuInit", result)?,
        }
        let found = driver_version()?;
        if found < OLDEST_DRIVER {
            let needed = OLDEST_DRIVER;
            return Err(Error::DriverTooOld { found, needed });
        }
        driver!(cuDeviceGetCount(&mut count))?;
    }
    Ok(count as usize)
}
