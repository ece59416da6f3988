//! The reports of the crate pprof.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::c_void;
use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::{flamegraph, protos, Format, Frame, Profile, Result, Sample};

pub(crate) type PostProcessor = Box<dyn Fn(&mut Frames)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// Demangled.
    pub name: Option<Vec<u8>>,
    /// Always `None`, so that the samples of one line merge.
    pub addr: Option<*mut c_void>,
    pub lineno: Option<u32>,
    pub filename: Option<PathBuf>,
}

// SAFETY: the address is only ever a number.
unsafe impl Send for Symbol {}
unsafe impl Sync for Symbol {}

impl Symbol {
    pub fn raw_name(&self) -> &[u8] {
        self.name.as_deref().unwrap_or(b"Unknown")
    }

    pub fn name(&self) -> String {
        self.sys_name().into_owned()
    }

    pub fn sys_name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.raw_name())
    }

    pub fn filename(&self) -> Cow<'_, str> {
        self.filename
            .as_ref()
            .map_or("Unknown".into(), |path| path.to_string_lossy())
    }

    pub fn lineno(&self) -> u32 {
        self.lineno.unwrap_or(0)
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sys_name())
    }
}

/// A stack of one thread.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Frames {
    /// The leaf first. Each inner list is a function and, before it, those inlined into it.
    pub frames: Vec<Vec<Symbol>>,
    pub thread_name: String,
    pub thread_id: u64,
    /// The start of the report, as samples are summed as they come.
    pub sample_timestamp: SystemTime,
}

impl Frames {
    pub fn thread_name_or_id(&self) -> String {
        match self.thread_name.as_str() {
            "" => self.thread_id.to_string(),
            name => name.into(),
        }
    }

    fn of(sample: Sample, sample_timestamp: SystemTime) -> Self {
        let symbol_of = |frame: &Frame| Symbol {
            name: Some(frame.display_name().into_bytes()),
            addr: None,
            lineno: (frame.line > 0).then_some(frame.line),
            filename: (!frame.file.is_empty()).then(|| frame.file.clone().into()),
        };
        let calls = sample.frames.split_inclusive(|frame| !frame.is_inlined);
        Self {
            frames: calls
                .map(|call| call.iter().map(symbol_of).collect())
                .collect(),
            thread_name: sample.thread_name,
            thread_id: sample.thread_id,
            sample_timestamp,
        }
    }

    fn to_sample(&self) -> Sample {
        let frames = self.frames.iter().flat_map(|call| {
            call.iter().enumerate().map(|(at, symbol)| Frame {
                name: symbol.name(),
                file: symbol
                    .filename
                    .as_ref()
                    .map_or("".into(), |_| symbol.filename().into()),
                line: symbol.lineno(),
                is_inlined: at + 1 < call.len(),
                ..Frame::default()
            })
        });
        Sample {
            frames: frames.collect(),
            ..Sample::default()
        }
    }
}

impl fmt::Debug for Frames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for call in &self.frames {
            f.write_str("FRAME: ")?;
            call.iter()
                .try_for_each(|symbol| write!(f, "{symbol} -> "))?;
        }
        write!(f, "THREAD: {}", self.thread_name_or_id())
    }
}

#[derive(Clone, Debug)]
pub struct ReportTiming {
    pub frequency: i32,
    pub start_time: SystemTime,
    pub duration: Duration,
}

impl ReportTiming {
    fn of(profile: &Profile, hz: u32) -> Self {
        Self {
            frequency: hz as i32,
            start_time: profile.start,
            duration: profile.duration,
        }
    }
}

pub struct Report {
    /// The CPU time of each stack, in periods of the frequency.
    pub data: HashMap<Frames, isize>,
    pub timing: ReportTiming,
}

impl Report {
    pub(crate) fn of(profile: &Profile, hz: u32, edit: Option<&PostProcessor>) -> Result<Self> {
        let mut data = HashMap::new();
        for (sample, count) in profile.counts(hz)? {
            let mut frames = Frames::of(sample, profile.start);
            edit.inspect(|edit| edit(&mut frames));
            *data.entry(frames).or_default() += count as isize;
        }
        Ok(Self {
            data,
            timing: ReportTiming::of(profile, hz),
        })
    }

    fn to_profile(&self, finish: impl Fn(&mut Sample, String)) -> Result<Profile> {
        let samples = self.data.iter().map(|(frames, &count)| {
            let mut sample = frames.to_sample();
            finish(&mut sample, frames.thread_name_or_id());
            (sample, count as i64)
        });
        Profile::of_counts("cpu", self.timing.frequency.max(1) as u32, samples)
    }

    /// Writes an SVG, in which each thread is a root.
    pub fn flamegraph(&self, writer: impl Write) -> Result<()> {
        self.flamegraph_with_options(writer, &mut flamegraph::Options::default())
    }

    pub fn flamegraph_with_options(
        &self,
        mut writer: impl Write,
        options: &mut flamegraph::Options,
    ) -> Result<()> {
        let profile = self.to_profile(|sample, name| {
            sample.frames.push(Frame {
                name,
                ..Frame::default()
            });
            if options.reverse_stack_order {
                sample.frames.reverse();
            }
        })?;
        Ok(writer.write_all(&profile.encode_titled(Format::Svg, "", &options.title)?)?)
    }

    /// Its types are `samples` and `cpu`, and its samples have the label `thread`.
    pub fn pprof(&self) -> Result<protos::Profile> {
        let profile = self.to_profile(|sample, name| sample.tags.push(("thread".into(), name)))?;
        Ok(protos::Profile::new(
            profile.encode(Format::PprofPlain, None)?,
            &self.timing,
        ))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.data
            .iter()
            .try_for_each(|(frames, count)| writeln!(f, "{frames:?} {count}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct UnresolvedFrames {
    /// The leaf first, each with only its binary and address.
    pub frames: Vec<Frame>,
    pub thread_name: String,
    pub thread_id: u64,
}

#[derive(Debug)]
pub struct UnresolvedReport {
    pub data: HashMap<UnresolvedFrames, isize>,
    pub timing: ReportTiming,
    profile: Profile,
}

impl UnresolvedReport {
    pub(crate) fn of(profile: Profile, hz: u32) -> Result<Self> {
        let mut data = HashMap::new();
        for (
            Sample {
                frames,
                thread_name,
                thread_id,
                ..
            },
            count,
        ) in profile.counts(hz)?
        {
            let key = UnresolvedFrames {
                frames,
                thread_name,
                thread_id,
            };
            *data.entry(key).or_default() += count as isize;
        }
        Ok(Self {
            data,
            timing: ReportTiming::of(&profile, hz),
            profile,
        })
    }

    /// Names the frames as they were reported, whatever has been done to `data` since.
    pub fn resolve(mut self) -> Result<Report> {
        self.profile.resolve()?;
        Report::of(&self.profile, self.timing.frequency.max(1) as u32, None)
    }
}
