//! CPU, wall, heap and lock profiles from inside a program, with no privilege or frame pointers.
//!
//! | For | Use |
//! |---|---|
//! | A profile of any kind, in any format | [`Profiler`] |
//! | Code written for the crate `pprof` | [`ProfilerGuard`] |
//! | Uploading all the time, or code written for `pyroscope` 0.5 | [`PyroscopeAgent`] |
//! | Tags | [`tag`], [`TagFuture`], and with the feature `tracing`, `TagLayer` |
//! | Allocators other than `malloc` | [`Allocator`] |
//! | Tokio's locks | `sync`, with the feature `tokio` |
//!
//! On any system but Linux with glibc, the first start prints a warning, and profiles are empty.

#![deny(unsafe_op_in_unsafe_fn)]

mod allocator;
pub mod backend;
#[cfg(feature = "criterion")]
pub mod criterion;
pub mod error;
mod ffi;
pub mod flamegraph;
mod future;
mod guard;
#[cfg(feature = "tracing")]
mod layer;
mod profile;
mod profiler;
pub mod protos;
pub mod pyroscope;
mod report;
#[cfg(feature = "tokio")]
pub mod sync;
mod tags;

pub use allocator::Allocator;
pub use backend::builtin::{
    pprof_backend, profiler_backend, pyspy_backend, rbspy_backend, PprofConfig, PyspyConfig,
    RbspyConfig,
};
pub use error::{Error, PyroscopeError, Result};
pub use future::{TagFuture, Tagged};
pub use guard::{ProfilerGuard, ProfilerGuardBuilder, ReportBuilder};
#[cfg(feature = "tracing")]
pub use layer::TagLayer;
pub use profile::{Format, Frame, Profile, Sample};
pub use profiler::{Kind, Options, Profiler};
pub use pyroscope::PyroscopeAgent;
pub use report::{Frames, Report, ReportTiming, Symbol, UnresolvedFrames, UnresolvedReport};
pub use tags::{tag, TagGuard};
