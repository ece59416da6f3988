//! pyrometer.h. Without the library each function does nothing, and returns zeros.

use std::ffi::{c_char, c_int, c_void, CStr, CString};

use crate::{Error, Result};

pub const NO_HOOKS: u32 = 1;
pub const NO_THREADS: u32 = 2;
pub const INTERPRETER: u32 = 8;
pub const GIL_ONLY: u32 = 16;
pub const SUBPROCESSES: u32 = 32;
pub const TAG_THREAD_NAME: u32 = 64;
pub const TAG_THREAD_ID: u32 = 128;
pub const REPORT_RESET: u32 = 1;
pub const REPORT_UNRESOLVED: u32 = 2;
pub const LOG_WARN: i64 = 2;

pub type Handle = *mut c_void;
pub type Text = *const c_char;

/// A `pyro_error`, or null.
#[must_use]
#[repr(transparent)]
pub struct Outcome(Handle);

/// A tag, or a type of value.
#[repr(C)]
pub struct Pair(pub Text, pub Text);

#[repr(C)]
pub struct Frame {
    pub name: Text,
    pub system_name: Text,
    pub file: Text,
    pub module: Text,
    pub build_id: Text,
    pub address: u64,
    pub line: u32,
    pub is_inlined: u32,
}

/// Each begins with its size, and the default of every other field is zero.
macro_rules! sized {
    ($($name:ident { $($field:ident: $type:ty,)* })*) => {$(
        #[repr(C)]
        pub struct $name {
            pub size: usize,
            $(pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: the fields are numbers, raw pointers and optional functions.
                Self { size: std::mem::size_of::<Self>(), ..unsafe { std::mem::zeroed() } }
            }
        }
    )*};
}

sized! {
    Sample {
        frames: *const Frame,
        frame_count: usize,
        values: *const i64,
        tags: *const Pair,
        tag_count: usize,
        thread_name: Text,
        thread_id: u64,
    }
    ProfileInfo {
        types: *const Pair,
        type_count: usize,
        start_ns: i64,
        duration_ns: i64,
        achieved_hz: f64,
    }
    WriteOpts {
        sample_type: Text,
        title: Text,
    }
    ProfilerOpts {
        kinds: u32,
        flags: u32,
        hz: u32,
        max_depth: u32,
        heap_interval_bytes: u64,
        lock_interval_ns: u64,
        blocklist: *const Text,
        pid: i64,
    }
    Backend {
        name: Text,
        context: Handle,
        start: Option<unsafe extern "C" fn(Handle) -> Outcome>,
        collect: Option<unsafe extern "C" fn(Handle, *mut Handle) -> Outcome>,
        stop: Option<unsafe extern "C" fn(Handle)>,
        after_fork: Option<unsafe extern "C" fn(Handle)>,
        destroy: Option<unsafe extern "C" fn(Handle)>,
    }
    AgentOpts {
        application_name: Text,
        tags: *const Pair,
        server_address: Text,
        auth_token: Text,
        basic_auth_user: Text,
        basic_auth_password: Text,
        tenant_id: Text,
        headers: *const Text,
        ca_file: Text,
        folder: Text,
        on_profile: Handle,
        on_log: Option<unsafe extern "C" fn(Handle, c_int, Text)>,
        context: Handle,
        log_level: i64,
        upload_interval_ns: i64,
        stop_timeout_ns: i64,
        profiler: *const ProfilerOpts,
    }
}

macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[cfg(has_library)]
        extern "C" {
            $(#[allow(dead_code)] pub fn $name($($argument: $type),*) $(-> $result)?;)*
        }
        $(
            #[cfg(not(has_library))]
            #[allow(dead_code)]
            pub unsafe extern "C" fn $name($(_: $type),*) $(-> $result)? {
                // SAFETY: the results are numbers and raw pointers.
                $(unsafe { std::mem::zeroed::<$result>() })?
            }
        )*
    };
}

functions! {
    fn pyro_error_code(error: Handle) -> c_int;
    fn pyro_error_message(error: Handle) -> Text;
    fn pyro_error_destroy(error: Handle);
    fn pyro_error_create(code: c_int, message: Text) -> Outcome;
    fn pyro_profile_create(types: *const Pair, count: usize, out: *mut Handle) -> Outcome;
    fn pyro_profile_destroy(profile: Handle);
    fn pyro_profile_add(profile: Handle, sample: *const Sample) -> Outcome;
    fn pyro_profile_describe(profile: Handle, info: *mut ProfileInfo) -> Outcome;
    fn pyro_profile_walk(profile: Handle, visit: unsafe extern "C" fn(Handle, *const Sample) -> bool, context: Handle) -> Outcome;
    fn pyro_profile_resolve(profile: Handle) -> Outcome;
    fn pyro_profile_write(profile: Handle, path: Text, opts: *const WriteOpts) -> Outcome;
    fn pyro_profile_encode(profile: Handle, format: c_int, opts: *const WriteOpts, data: *mut Handle, len: *mut usize) -> Outcome;
    fn pyro_profiler_start(opts: *const ProfilerOpts, out: *mut Handle) -> Outcome;
    fn pyro_profiler_report(profiler: Handle, kind: u32, flags: u32, out: *mut Handle) -> Outcome;
    fn pyro_profiler_stop(profiler: Handle);
    fn pyro_profiler_destroy(profiler: Handle);
    fn pyro_tag_push(name: Text, value: Text) -> bool;
    fn pyro_tag_pop();
    fn pyro_record_alloc(pointer: *const u8, size: usize);
    fn pyro_record_free(pointer: *const u8);
    fn pyro_record_lock_wait(delay_ns: i64);
    fn pyro_record_lock_hold(delay_ns: i64);
    fn pyro_backend_of_profiler(kind: u32, opts: *const ProfilerOpts, out: *mut Backend) -> Outcome;
    fn pyro_log_to_stderr(context: Handle, level: c_int, message: Text);
    fn pyro_agent_create(opts: *const AgentOpts, out: *mut Handle) -> Outcome;
    fn pyro_agent_add_backend(agent: Handle, backend: *const Backend) -> Outcome;
    fn pyro_agent_set_tag(agent: Handle, name: Text, value: Text) -> Outcome;
    fn pyro_agent_start(agent: Handle) -> Outcome;
    fn pyro_agent_stop(agent: Handle) -> Outcome;
    fn pyro_agent_destroy(agent: Handle);
    fn free(pointer: Handle);
    fn pthread_self() -> usize;
    fn gettid() -> c_int;
}

impl Outcome {
    pub fn check(self) -> Result<()> {
        if self.0.is_null() {
            return Ok(());
        }
        // SAFETY: the error is ours, and its message lasts until it is destroyed.
        unsafe {
            let (code, message) = (pyro_error_code(self.0), string(pyro_error_message(self.0)));
            pyro_error_destroy(self.0);
            Err(Error::of_library(code, message))
        }
    }
}

impl From<Result<()>> for Outcome {
    fn from(result: Result<()>) -> Self {
        match result {
            Ok(()) => Self(std::ptr::null_mut()),
            // SAFETY: it copies the message.
            Err(error) => unsafe { pyro_error_create(1, lossy(&error.to_string()).as_ptr()) },
        }
    }
}

pub fn warn_if_unsupported() {
    static WARNED: std::sync::Once = std::sync::Once::new();
    if cfg!(not(has_library)) {
        WARNED.call_once(|| {
            eprintln!("Pyrometer profiles only on Linux with glibc, and does nothing here");
        });
    }
}

/// # Safety
/// `text` must be null or a C string.
pub unsafe fn string(text: Text) -> String {
    if text.is_null() {
        return String::new();
    }
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}

/// # Safety
/// Unless `len` is 0, there must be so many items, which last for `'a`.
pub unsafe fn slice<'a, T>(items: *const T, len: usize) -> &'a [T] {
    if len == 0 {
        return &[];
    }
    unsafe { std::slice::from_raw_parts(items, len) }
}

/// For options, where a NUL is a mistake.
pub fn exact(what: &str, text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Invalid(format!("{what} holds a NUL")))
}

/// For data, which is better repaired than refused.
pub fn lossy(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Keeps strings for the length of a call.
#[derive(Default)]
pub struct Strings(Vec<CString>);

impl Strings {
    pub fn keep(&mut self, text: CString) -> Text {
        self.0.push(text);
        self.0[self.0.len() - 1].as_ptr()
    }

    pub fn lossy(&mut self, text: &str) -> Text {
        self.keep(lossy(text))
    }

    /// An option that is empty is one that is not given.
    pub fn option(&mut self, what: &str, text: &str) -> Result<Text> {
        if text.is_empty() {
            return Ok(std::ptr::null());
        }
        Ok(self.keep(exact(what, text)?))
    }

    /// Two nulls end it, so that it is also a list of pairs.
    pub fn list<T: AsRef<str>>(
        &mut self,
        what: &str,
        texts: impl IntoIterator<Item = T>,
    ) -> Result<Vec<Text>> {
        let kept = texts
            .into_iter()
            .map(|text| Ok(self.keep(exact(what, text.as_ref())?)));
        kept.chain([Ok(std::ptr::null()), Ok(std::ptr::null())])
            .collect()
    }
}
