//! Gathers samples of one kind from every thread.

use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::ffi::{self, Handle, Strings};
use crate::{allocator, Error, Profile, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    Cpu = 1,
    /// Running and waiting threads alike.
    Wall = 2,
    /// What was allocated, and what of that is still in use.
    Heap = 4,
    /// Waits for the locks of `std`, `parking_lot`, pthreads and this crate's `sync`.
    Lock = 8,
}

/// What to profile. A [`Kind`] converts into its defaults.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) kind: Kind,
    pub(crate) hz: u32,
    pub(crate) flags: u32,
    pub(crate) pid: i64,
    heap_interval: u64,
    lock_interval: Duration,
    blocklist: Vec<String>,
}

impl From<Kind> for Options {
    fn from(kind: Kind) -> Self {
        Self {
            kind,
            hz: 100,
            flags: 0,
            pid: 0,
            heap_interval: 0,
            lock_interval: Duration::ZERO,
            blocklist: Vec::new(),
        }
    }
}

impl Options {
    /// Samples a second, for CPU and wall profiles: 1 to 10,000, and 100 by default.
    pub fn frequency(self, hz: u32) -> Self {
        Self { hz, ..self }
    }

    /// The mean number of bytes between heap samples; 512 KiB by default.
    pub fn heap_interval(self, bytes: u64) -> Self {
        Self {
            heap_interval: bytes,
            ..self
        }
    }

    /// Shorter waits are sampled, and longer ones all kept; 100 µs by default.
    pub fn lock_interval(self, lock_interval: Duration) -> Self {
        Self {
            lock_interval,
            ..self
        }
    }

    /// CPU samples in a library whose path holds one of these become the frame `[blocklisted]`.
    pub fn blocklist<T: AsRef<str>>(self, parts: &[T]) -> Self {
        let blocklist = parts.iter().map(|part| part.as_ref().into()).collect();
        Self { blocklist, ..self }
    }

    pub(crate) fn call(&self, with: impl FnOnce(&ffi::ProfilerOpts) -> ffi::Outcome) -> Result<()> {
        if !(1..=10_000).contains(&self.hz) {
            return Err(Error::Invalid(
                "the frequency must be from 1 to 10,000 Hz".into(),
            ));
        }
        let mut strings = Strings::default();
        let blocklist = strings.list("the blocklist", &self.blocklist)?;
        // Hooks would count again what the wrapped allocator takes from malloc().
        let counts_itself = self.kind == Kind::Heap && allocator::is_in_use();
        with(&ffi::ProfilerOpts {
            kinds: self.kind as u32,
            flags: self.flags | if counts_itself { ffi::NO_HOOKS } else { 0 },
            hz: self.hz,
            heap_interval_bytes: self.heap_interval,
            lock_interval_ns: self.lock_interval.as_nanos().try_into().unwrap_or(u64::MAX),
            blocklist: blocklist.as_ptr(),
            pid: self.pid,
            ..Default::default()
        })
        .check()
    }
}

/// It runs until it is dropped. Several may run at once.
///
/// ```no_run
/// let profiler = pyrometer::Profiler::start(pyrometer::Kind::Lock)?;
/// // ...
/// profiler.report()?.write("locks.html")?;
/// # Ok::<(), pyrometer::Error>(())
/// ```
#[derive(Debug)]
pub struct Profiler {
    handle: Mutex<Handle>,
    pub(crate) options: Options,
}

// SAFETY: a profiler may be used from any thread, one call at a time, which the mutex sees to.
unsafe impl Send for Profiler {}
unsafe impl Sync for Profiler {}

impl Profiler {
    pub fn start(options: impl Into<Options>) -> Result<Self> {
        let (options, mut handle) = (options.into(), null_mut());
        // SAFETY: it copies the options.
        options.call(|opts| unsafe { ffi::pyro_profiler_start(opts, &mut handle) })?;
        ffi::warn_if_unsupported();
        Ok(Self {
            handle: Mutex::new(handle),
            options,
        })
    }

    /// The profile since the start, or the last [`take`](Self::take).
    pub fn report(&self) -> Result<Profile> {
        self.report_with(0)
    }

    /// The same, after which the next begins. What is in use stays so.
    pub fn take(&self) -> Result<Profile> {
        self.report_with(ffi::REPORT_RESET)
    }

    /// What was gathered can still be reported.
    pub fn stop(&self) {
        // SAFETY: the profiler is ours.
        unsafe { ffi::pyro_profiler_stop(*self.lock()) }
    }

    pub(crate) fn report_with(&self, flags: u32) -> Result<Profile> {
        let (handle, kind) = (self.lock(), self.options.kind as u32);
        // SAFETY: the profiler is ours.
        Profile::made_by(|out| unsafe { ffi::pyro_profiler_report(*handle, kind, flags, out) })
    }

    fn lock(&self) -> MutexGuard<'_, Handle> {
        self.handle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        // SAFETY: the profiler is ours.
        unsafe { ffi::pyro_profiler_destroy(*self.lock()) }
    }
}
