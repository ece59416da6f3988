//! The profiler of the crate pprof.

use std::ffi::c_int;
use std::marker::PhantomData;

use crate::report::PostProcessor;
use crate::{ffi, Frames, Kind, Options, Profiler, Report, Result, UnresolvedReport};

#[derive(Clone, Debug)]
pub struct ProfilerGuardBuilder(Options);

impl Default for ProfilerGuardBuilder {
    fn default() -> Self {
        Self(Options::from(Kind::Cpu).frequency(99))
    }
}

impl ProfilerGuardBuilder {
    pub fn frequency(self, hz: c_int) -> Self {
        Self(self.0.frequency(hz.try_into().unwrap_or(0)))
    }

    /// See [`Options::blocklist`]. No library needs it to be safe, so leave it out to see them all.
    pub fn blocklist<T: AsRef<str>>(self, parts: &[T]) -> Self {
        Self(self.0.blocklist(parts))
    }

    /// Has no effect, as samples are always taken on a signal stack.
    pub fn on_stack(self, _: bool) -> Self {
        self
    }

    pub fn build(self) -> Result<ProfilerGuard<'static>> {
        Ok(ProfilerGuard(Profiler::start(self.0)?, PhantomData))
    }
}

/// Takes a CPU profile until it is dropped.
///
/// ```no_run
/// let guard = pyrometer::ProfilerGuard::new(100)?;
/// // ...
/// guard.report().build()?.flamegraph(std::fs::File::create("cpu.svg")?)?;
/// # Ok::<(), pyrometer::Error>(())
/// ```
#[derive(Debug)]
pub struct ProfilerGuard<'a>(Profiler, PhantomData<&'a ()>);

impl ProfilerGuard<'_> {
    pub fn new(frequency: c_int) -> Result<ProfilerGuard<'static>> {
        ProfilerGuardBuilder::default().frequency(frequency).build()
    }

    pub fn report(&self) -> ReportBuilder<'_> {
        ReportBuilder {
            profiler: &self.0,
            post_processor: None,
        }
    }
}

pub struct ReportBuilder<'a> {
    profiler: &'a Profiler,
    post_processor: Option<PostProcessor>,
}

impl ReportBuilder<'_> {
    /// Edits each stack. Those that become equal merge.
    pub fn frames_post_processor(&mut self, edit: impl Fn(&mut Frames) + 'static) -> &mut Self {
        self.post_processor = Some(Box::new(edit));
        self
    }

    pub fn build(&self) -> Result<Report> {
        Report::of(
            &self.profiler.report()?,
            self.profiler.options.hz,
            self.post_processor.as_ref(),
        )
    }

    /// Is quick, as frames get no names yet.
    pub fn build_unresolved(&self) -> Result<UnresolvedReport> {
        let profile = self.profiler.report_with(ffi::REPORT_UNRESOLVED)?;
        UnresolvedReport::of(profile, self.profiler.options.hz)
    }
}
