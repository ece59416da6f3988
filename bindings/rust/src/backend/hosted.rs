//! Backends that run in Rust, as the library calls them: a user's own, and ours under a `func`.

use std::panic::{catch_unwind, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, TryLockError};

use super::{Backend, Metadata, Report, StackBuffer, StackFrame, StackTrace, Tag};
use crate::ffi::{self, Handle, Outcome};
use crate::{Error, Frame, Kind, Options, Profile, Profiler, Result, Sample};

pub(crate) type Func = fn(Report) -> Report;

pub(crate) enum State {
    Builtin {
        options: Options,
        profiler: Option<Profiler>,
        has_stopped: bool,
    },
    Custom(Box<dyn Backend>),
    Gone,
}

pub(crate) struct Hosted {
    state: Mutex<State>,
    /// In a forked child, if a thread that is no more had the lock, or sampled.
    is_abandoned: AtomicBool,
    func: Option<Func>,
    measure: String,
    hz: u32,
}

impl Hosted {
    pub fn new(state: State, func: Option<Func>) -> Result<Arc<Self>> {
        let (measure, hz) = match &state {
            State::Custom(own) => (own.spy_extension()?, own.sample_rate()?),
            State::Builtin { options, .. } => (
                (options.kind == Kind::Wall).then(|| "wall".into()),
                options.hz,
            ),
            State::Gone => (None, 0),
        };
        if hz == 0 {
            return Err(Error::Invalid("a backend's sample rate is 0".into()));
        }
        let measure = measure.unwrap_or("cpu".into());
        Ok(Arc::new(Self {
            state: Mutex::new(state),
            is_abandoned: false.into(),
            func,
            measure,
            hz,
        }))
    }

    pub fn with_state<T: Default>(&self, act: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        if self.is_abandoned.load(Relaxed) {
            return Ok(T::default());
        }
        act(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The agent keeps a reference until it destroys its backends.
    pub fn add_to(self: Arc<Self>, agent: Handle) -> Result<()> {
        let name = ffi::lossy(if self.measure == "cpu" {
            "process_cpu"
        } else {
            &self.measure
        });
        let backend = ffi::Backend {
            name: name.as_ptr(),
            context: Arc::into_raw(self).cast_mut().cast(),
            start: Some(start),
            collect: Some(collect),
            stop: Some(stop),
            after_fork: Some(after_fork),
            destroy: Some(destroy),
            ..Default::default()
        };
        // SAFETY: the context is what those functions take it for.
        unsafe { ffi::pyro_agent_add_backend(agent, &backend) }.check()
    }

    fn profile(&self) -> Result<Profile> {
        let reports = self.with_state(|state| match state {
            State::Custom(own) => own.report(),
            State::Builtin {
                profiler,
                has_stopped,
                ..
            } => {
                let taken = profiler.as_ref().map(Profiler::take);
                profiler.take_if(|_| *has_stopped);
                taken.map_or(Ok(Vec::new()), |profile| reports_of(&profile?, self.hz))
            }
            State::Gone => Ok(Vec::new()),
        })?;
        // A func often makes a new report and forgets the tags, which its traces still have.
        let samples = reports
            .into_iter()
            .map(self.func.unwrap_or(|same| same))
            .flat_map(|report| {
                let Report { data, metadata } = report;
                data.into_iter()
                    .map(move |(trace, count)| (sample_of(trace, &metadata), count as i64))
            });
        Profile::of_counts(&self.measure, self.hz, samples)
    }
}

fn reports_of(profile: &Profile, hz: u32) -> Result<Vec<Report>> {
    let known = |text: String| Some(text).filter(|text| !text.is_empty());
    let mut buffer = StackBuffer::default();
    for (mut sample, count) in profile.counts(hz)? {
        let frames = sample.frames.into_iter().map(|frame| StackFrame {
            name: Some(frame.display_name()),
            module: known(frame.module),
            filename: known(frame.file),
            line: (frame.line > 0).then_some(frame.line),
            ..StackFrame::default()
        });
        let thread_name = known(sample.thread_name);
        sample
            .tags
            .extend(thread_name.clone().map(|name| ("thread_name".into(), name)));
        let tags = sample
            .tags
            .into_iter()
            .map(|(key, value)| Tag::new(key, value))
            .collect();
        let trace = StackTrace {
            thread_name,
            frames: frames.collect(),
            metadata: Metadata { tags },
            ..StackTrace::default()
        };
        buffer.record_with_count(trace, count as usize)?;
    }
    Ok(buffer.into())
}

fn sample_of(trace: StackTrace, of_report: &Metadata) -> Sample {
    let frames = trace.frames.into_iter().map(|frame| Frame {
        name: frame.name.unwrap_or_default(),
        file: frame
            .filename
            .or(frame.relative_path)
            .or(frame.absolute_path)
            .unwrap_or_default(),
        line: frame.line.unwrap_or(0),
        ..Frame::default()
    });
    let tags = trace
        .metadata
        .tags
        .into_iter()
        .chain(of_report.tags.iter().cloned());
    Sample {
        frames: frames.collect(),
        tags: tags.map(|tag| (tag.key, tag.value)).collect(),
        ..Sample::default()
    }
}

/// No panic may reach the library.
///
/// # Safety
/// `context` must come from add_to().
unsafe fn guarded(context: Handle, act: impl FnOnce(&Hosted) -> Result<()>) -> Outcome {
    let hosted = unsafe { &*context.cast::<Hosted>() };
    let outcome = catch_unwind(AssertUnwindSafe(|| act(hosted)));
    outcome
        .unwrap_or_else(|payload| {
            std::mem::forget(payload); // its drop could panic too
            Err(Error::new("it panicked"))
        })
        .into()
}

unsafe extern "C" fn start(context: Handle) -> Outcome {
    let begin = |state: &mut State| {
        if let State::Builtin {
            options,
            profiler,
            has_stopped,
        } = state
        {
            (*profiler, *has_stopped) = (Some(Profiler::start(options.clone())?), false);
        }
        Ok(())
    };
    unsafe { guarded(context, |hosted| hosted.with_state(begin)) }
}

unsafe extern "C" fn collect(context: Handle, out: *mut Handle) -> Outcome {
    unsafe {
        guarded(context, |hosted| {
            hosted.profile().map(|own| *out = own.into_raw())
        })
    }
}

unsafe extern "C" fn stop(context: Handle) {
    let end = |state: &mut State| {
        if let State::Builtin {
            profiler: Some(profiler),
            has_stopped,
            ..
        } = state
        {
            profiler.stop();
            *has_stopped = true;
        }
        Ok(())
    };
    let _ = unsafe { guarded(context, |hosted| hosted.with_state(end)) }.check();
}

unsafe extern "C" fn after_fork(context: Handle) {
    let hosted = unsafe { &*context.cast::<Hosted>() };
    let goes_on = match hosted.state.try_lock() {
        Ok(state) => matches!(*state, State::Builtin { .. }),
        Err(TryLockError::Poisoned(state)) => matches!(**state.get_ref(), State::Builtin { .. }),
        Err(TryLockError::WouldBlock) => false,
    };
    hosted.is_abandoned.store(!goes_on, Relaxed);
}

unsafe extern "C" fn destroy(context: Handle) {
    let finish = |state: &mut State| match std::mem::replace(state, State::Gone) {
        State::Custom(own) => own.shutdown(),
        _ => Ok(()),
    };
    let _ = unsafe { guarded(context, |hosted| hosted.with_state(finish)) }.check();
    let hosted = unsafe { Arc::from_raw(context.cast_const().cast::<Hosted>()) };
    if hosted.is_abandoned.load(Relaxed) {
        std::mem::forget(hosted);
    }
}
