//! The library's own backends, under the names of pyroscope's companion crates.

use std::marker::PhantomData;

use super::{BackendImpl, Source};
use crate::{ffi, Kind, Options};

fn backend(mut options: Options, reports_pid: bool) -> BackendImpl {
    if options.flags & (ffi::TAG_THREAD_ID | ffi::TAG_THREAD_NAME) == 0 {
        options.flags |= ffi::NO_THREADS;
    }
    BackendImpl(
        Source::Builtin {
            options,
            reports_pid,
        },
        PhantomData,
    )
}

/// Profiles of this process, of any [`Kind`].
pub fn profiler_backend(options: impl Into<Options>) -> BackendImpl {
    backend(options.into(), false)
}

fn set_flag(options: &mut Options, flag: u32, is_on: bool) {
    options.flags = options.flags & !flag | if is_on { flag } else { 0 };
}

macro_rules! config {
    ($(#[$doc:meta])* $name:ident, $make:ident) => {
        #[derive(Clone, Debug)]
        pub struct $name {
            options: Options,
            reports_pid: bool,
        }

        $(#[$doc])*
        pub fn $make(config: $name) -> BackendImpl {
            backend(config.options, config.reports_pid)
        }

        impl $name {
            pub fn sample_rate(mut self, hz: u32) -> Self {
                self.options.hz = hz;
                self
            }

            pub fn report_pid(self) -> Self {
                Self { reports_pid: true, ..self }
            }

            pub fn report_thread_id(mut self) -> Self {
                set_flag(&mut self.options, ffi::TAG_THREAD_ID, true);
                self
            }

            pub fn report_thread_name(mut self) -> Self {
                set_flag(&mut self.options, ffi::TAG_THREAD_NAME, true);
                self
            }
        }
    };
}

macro_rules! interpreter_config {
    ($name:ident) => {
        impl $name {
            /// Another process needs the permission that a debugger would.
            pub fn new(pid: i32) -> Self {
                let mut options = Options::from(Kind::Cpu);
                (options.flags, options.pid) = (ffi::INTERPRETER, pid.into());
                Self {
                    options,
                    reports_pid: false,
                }
            }

            /// With false, a wall profile.
            pub fn oncpu(mut self, is_on: bool) -> Self {
                self.options.kind = if is_on { Kind::Cpu } else { Kind::Wall };
                self
            }

            pub fn detect_subprocesses(mut self, is_on: bool) -> Self {
                set_flag(&mut self.options, ffi::SUBPROCESSES, is_on);
                self
            }

            /// Has no effect, as the process is never paused.
            pub fn lock_process(self, _: bool) -> Self {
                self
            }
        }
    };
}

config!(
    /// CPU profiles of this process.
    PprofConfig,
    pprof_backend
);
config!(
    /// Profiles of a Python process.
    PyspyConfig,
    pyspy_backend
);
config!(
    /// Profiles of a Ruby process.
    RbspyConfig,
    rbspy_backend
);
interpreter_config!(PyspyConfig);
interpreter_config!(RbspyConfig);

impl PprofConfig {
    pub fn new() -> Self {
        Self {
            options: Kind::Cpu.into(),
            reports_pid: false,
        }
    }
}

impl Default for PprofConfig {
    fn default() -> Self {
        Self::new()
    }
}

impl PyspyConfig {
    pub fn gil_only(mut self, is_on: bool) -> Self {
        set_flag(&mut self.options, ffi::GIL_ONLY, is_on);
        self
    }

    /// Has no effect. `pyrometer connect` shows native frames too.
    pub fn native(self, _: bool) -> Self {
        self
    }
}
