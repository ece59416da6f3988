//! Profiles Criterion's benchmarks when they run with `--profile-time`.

use std::ffi::c_int;
use std::fs::{self, File};
use std::path::Path;

use crate::protos::Message;
use crate::{flamegraph, ProfilerGuard, Result};

pub enum Output {
    /// Writes flamegraph.svg.
    Flamegraph(Option<flamegraph::Options>),
    /// Writes profile.pb.
    Protobuf,
}

pub struct PProfProfiler {
    frequency: c_int,
    output: Output,
    guard: Option<ProfilerGuard<'static>>,
}

impl PProfProfiler {
    pub fn new(frequency: c_int, output: Output) -> Self {
        Self {
            frequency,
            output,
            guard: None,
        }
    }

    fn write(&self, guard: &ProfilerGuard, folder: &Path) -> Result<()> {
        let report = guard.report().build()?;
        fs::create_dir_all(folder)?;
        match &self.output {
            Output::Flamegraph(options) => report.flamegraph_with_options(
                File::create(folder.join("flamegraph.svg"))?,
                &mut options.clone().unwrap_or_default(),
            ),
            Output::Protobuf => Ok(fs::write(
                folder.join("profile.pb"),
                report.pprof()?.encode_to_vec(),
            )?),
        }
    }
}

// Criterion leaves no way to return an error.
impl criterion::profiler::Profiler for PProfProfiler {
    fn start_profiling(&mut self, _: &str, _: &Path) {
        self.guard = Some(ProfilerGuard::new(self.frequency).expect("starting the profiler"));
    }

    fn stop_profiling(&mut self, _: &str, folder: &Path) {
        if let Some(guard) = self.guard.take() {
            self.write(&guard, folder).expect("writing the profile");
        }
    }
}
