//! Stacks with values.

use std::path::Path;
use std::ptr::null_mut;
use std::time::{Duration, SystemTime};

use crate::ffi::{self, Handle, Strings};
use crate::Result;

/// One function of a stack. What is unknown is empty or 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    pub name: String,
    pub file: String,
    pub line: u32,
    /// The path of the binary.
    pub module: String,
    pub build_id: String,
    /// As the binary's file has it.
    pub address: u64,
    /// Whether it was inlined into the next frame.
    pub is_inlined: bool,
}

impl Frame {
    /// Its name, or for want of one, as in `libz.so.1+0x3a40`.
    pub fn display_name(&self) -> String {
        match (self.name.as_str(), self.module.rsplit('/').next()) {
            ("", None | Some("")) => "[unknown]".into(),
            ("", Some(binary)) => format!("{binary}+{:#x}", self.address),
            (name, _) => name.into(),
        }
    }
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sample {
    /// The leaf first.
    pub frames: Vec<Frame>,
    /// One for each of the profile's [types](Profile::types).
    pub values: Vec<i64>,
    pub tags: Vec<(String, String)>,
    pub thread_name: String,
    pub thread_id: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Gzipped.
    Pprof = 1,
    Folded,
    Speedscope,
    Svg,
    Html,
    PprofPlain,
}

#[derive(Debug)]
pub struct Profile {
    handle: Handle,
    types: Vec<String>,
    pub(crate) start: SystemTime,
    pub(crate) duration: Duration,
}

// SAFETY: a profile may be used from any thread, one call at a time, and this is not Sync.
unsafe impl Send for Profile {}

impl Profile {
    /// Owns what `make` leaves in its argument.
    pub(crate) fn made_by(make: impl FnOnce(&mut Handle) -> ffi::Outcome) -> Result<Self> {
        let mut own = Self {
            handle: null_mut(),
            types: Vec::new(),
            start: SystemTime::UNIX_EPOCH,
            duration: Duration::ZERO,
        };
        make(&mut own.handle).check()?;
        let mut info = ffi::ProfileInfo::default();
        // SAFETY: the types last as long as the profile.
        unsafe {
            ffi::pyro_profile_describe(own.handle, &mut info).check()?;
            let types = ffi::slice(info.types, info.type_count);
            own.types = types.iter().map(|pair| ffi::string(pair.0)).collect();
        }
        own.start += Duration::from_nanos(info.start_ns.max(0) as u64);
        own.duration = Duration::from_nanos(info.duration_ns.max(0) as u64);
        Ok(own)
    }

    /// A profile of `name`, such as "cpu", of samples that each have a count of periods.
    pub(crate) fn of_counts(
        name: &str,
        hz: u32,
        samples: impl IntoIterator<Item = (Sample, i64)>,
    ) -> Result<Self> {
        let name = ffi::lossy(name);
        let types = [
            ffi::Pair(c"samples".as_ptr(), c"count".as_ptr()),
            ffi::Pair(name.as_ptr(), c"nanoseconds".as_ptr()),
        ];
        // SAFETY: it copies the types.
        let own = Self::made_by(|out| unsafe { ffi::pyro_profile_create(types.as_ptr(), 2, out) })?;
        for (sample, count) in samples {
            own.add(&sample, [count, count.saturating_mul(period_ns(hz))])?;
        }
        Ok(own)
    }

    fn add(&self, sample: &Sample, values: [i64; 2]) -> Result<()> {
        let mut strings = Strings::default();
        let frame_of = |frame: &Frame| ffi::Frame {
            name: strings.lossy(&frame.name),
            system_name: std::ptr::null(),
            file: strings.lossy(&frame.file),
            module: strings.lossy(&frame.module),
            build_id: strings.lossy(&frame.build_id),
            address: frame.address,
            line: frame.line,
            is_inlined: frame.is_inlined.into(),
        };
        let frames: Vec<_> = sample.frames.iter().map(frame_of).collect();
        let tag_of =
            |(name, value): &(String, String)| ffi::Pair(strings.lossy(name), strings.lossy(value));
        let tags: Vec<_> = sample.tags.iter().map(tag_of).collect();
        let raw = ffi::Sample {
            frames: frames.as_ptr(),
            frame_count: frames.len(),
            values: values.as_ptr(),
            tags: tags.as_ptr(),
            tag_count: tags.len(),
            thread_name: strings.lossy(&sample.thread_name),
            thread_id: sample.thread_id,
            ..Default::default()
        };
        // SAFETY: it copies the sample, which has a value for each of of_counts()'s types.
        unsafe { ffi::pyro_profile_add(self.handle, &raw) }.check()
    }

    pub(crate) fn into_raw(mut self) -> Handle {
        std::mem::replace(&mut self.handle, null_mut())
    }

    pub(crate) fn resolve(&mut self) -> Result<()> {
        // SAFETY: the profile is ours.
        unsafe { ffi::pyro_profile_resolve(self.handle) }.check()
    }

    /// What the values of a sample are, such as `alloc_space` or `holder_delay`.
    pub fn types(&self) -> &[String] {
        &self.types
    }

    pub fn samples(&self) -> Result<Vec<Sample>> {
        let mut walk: Walk = (self.types.len(), Vec::new());
        // SAFETY: the context is what copy_sample() takes it for.
        unsafe {
            ffi::pyro_profile_walk(self.handle, copy_sample, (&mut walk as *mut Walk).cast())
        }
        .check()?;
        Ok(walk.1)
    }

    /// Gives each sample its time in periods. That is its count if the rate was achieved, and keeps
    /// the total right if it was not.
    pub(crate) fn counts(&self, hz: u32) -> Result<Vec<(Sample, i64)>> {
        let period = period_ns(hz);
        let mut rest = period / 2;
        let counted = self.samples()?.into_iter().map(|sample| {
            let time = rest + sample.values.last().unwrap_or(&0);
            rest = time % period;
            (sample, time / period)
        });
        Ok(counted.filter(|(_, count)| *count > 0).collect())
    }

    /// The ending picks the format: .html, .svg, .pb.gz, .folded or .speedscope.json.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = ffi::exact("the path", path.as_ref().as_os_str().as_encoded_bytes())?;
        // SAFETY: the profile is ours, and the options may be null.
        unsafe { ffi::pyro_profile_write(self.handle, path.as_ptr(), std::ptr::null()) }.check()
    }

    /// Formats other than pprof hold one of the [types](Self::types), or with `None` the usual one.
    pub fn encode(&self, format: Format, sample_type: Option<&str>) -> Result<Vec<u8>> {
        self.encode_titled(format, sample_type.unwrap_or_default(), "")
    }

    pub(crate) fn encode_titled(
        &self,
        format: Format,
        sample_type: &str,
        title: &str,
    ) -> Result<Vec<u8>> {
        let mut strings = Strings::default();
        let opts = ffi::WriteOpts {
            sample_type: strings.option("the sample type", sample_type)?,
            title: strings.option("the title", title)?,
            ..Default::default()
        };
        let (mut data, mut len) = (null_mut(), 0);
        // SAFETY: it gives `len` bytes from malloc().
        unsafe {
            ffi::pyro_profile_encode(self.handle, format as i32, &opts, &mut data, &mut len)
                .check()?;
            let bytes = ffi::slice(data.cast::<u8>(), len).to_vec();
            ffi::free(data);
            Ok(bytes)
        }
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        // SAFETY: the profile is ours, or null.
        unsafe { ffi::pyro_profile_destroy(self.handle) }
    }
}

fn period_ns(hz: u32) -> i64 {
    (1_000_000_000 / i64::from(hz.max(1))).max(1)
}

/// How many values a sample has, and the samples so far.
type Walk = (usize, Vec<Sample>);

unsafe extern "C" fn copy_sample(context: Handle, raw: *const ffi::Sample) -> bool {
    // SAFETY: both last for the call. Nothing here can panic.
    unsafe {
        let ((value_count, samples), raw) = (&mut *context.cast::<Walk>(), &*raw);
        let frame_of = |frame: &ffi::Frame| Frame {
            name: ffi::string(frame.name),
            file: ffi::string(frame.file),
            line: frame.line,
            module: ffi::string(frame.module),
            build_id: ffi::string(frame.build_id),
            address: frame.address,
            is_inlined: frame.is_inlined != 0,
        };
        let tags = ffi::slice(raw.tags, raw.tag_count).iter();
        samples.push(Sample {
            frames: ffi::slice(raw.frames, raw.frame_count)
                .iter()
                .map(frame_of)
                .collect(),
            values: ffi::slice(raw.values, *value_count).to_vec(),
            tags: tags
                .map(|tag| (ffi::string(tag.0), ffi::string(tag.1)))
                .collect(),
            thread_name: ffi::string(raw.thread_name),
            thread_id: raw.thread_id,
        });
    }
    true
}
