//! The agent, which uploads profiles all the time. It has the interface of the crate pyroscope 0.5.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Duration;

use crate::backend::hosted::{Func, Hosted, State};
use crate::backend::{Backend, BackendImpl, Rule, Source, Tag};
use crate::ffi::{self, Handle, Strings};
use crate::tags::{self, Entry};
use crate::{Error, Kind, Result};

/// Has no effect: uploads are gzipped pprof.
#[derive(Clone, Copy, Debug)]
pub enum Compression {
    GZIP,
}

/// Has no effect: uploads are gzipped pprof.
#[derive(Clone, Copy, Debug)]
pub enum ReportEncoding {
    FOLDED,
    PPROF,
}

/// What is left out comes from the `PYROMETER_` and `PYROSCOPE_` variables, or is the default.
#[derive(Default)]
pub struct PyroscopeAgentBuilder {
    url: String,
    application_name: String,
    tags: Vec<Tag>,
    auth_token: String,
    basic_auth: (String, String),
    tenant_id: String,
    headers: Vec<String>,
    upload_interval: Duration,
    backends: Vec<Source>,
    func: Option<Func>,
}

impl PyroscopeAgentBuilder {
    pub fn new(url: impl AsRef<str>, application_name: impl AsRef<str>) -> Self {
        Self::default().url(url).application_name(application_name)
    }

    pub fn url(self, url: impl AsRef<str>) -> Self {
        Self {
            url: url.as_ref().into(),
            ..self
        }
    }

    pub fn application_name(self, name: impl AsRef<str>) -> Self {
        Self {
            application_name: name.as_ref().into(),
            ..self
        }
    }

    /// Adds one. With none, the agent profiles this process's CPU time.
    pub fn backend(mut self, backend: BackendImpl) -> Self {
        self.backends.push(backend.0);
        self
    }

    pub fn tags(self, tags: Vec<(&str, &str)>) -> Self {
        let tags = tags
            .into_iter()
            .map(|(key, value)| Tag::new(key.into(), value.into()));
        Self {
            tags: tags.collect(),
            ..self
        }
    }

    pub fn auth_token(self, token: impl AsRef<str>) -> Self {
        Self {
            auth_token: token.as_ref().into(),
            ..self
        }
    }

    pub fn basic_auth(self, user: impl AsRef<str>, password: impl AsRef<str>) -> Self {
        Self {
            basic_auth: (user.as_ref().into(), password.as_ref().into()),
            ..self
        }
    }

    pub fn tenant_id(self, tenant_id: String) -> Self {
        Self { tenant_id, ..self }
    }

    pub fn http_headers(self, headers: HashMap<String, String>) -> Self {
        let headers = headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}"));
        Self {
            headers: headers.collect(),
            ..self
        }
    }

    /// From 100 ms to 10 minutes, and 10 seconds by default.
    pub fn upload_interval(self, upload_interval: Duration) -> Self {
        Self {
            upload_interval,
            ..self
        }
    }

    /// Edits the CPU and wall reports of the backends that are added, before they are sent.
    pub fn func(self, func: fn(crate::backend::Report) -> crate::backend::Report) -> Self {
        Self {
            func: Some(func),
            ..self
        }
    }

    pub fn compression(self, _: Compression) -> Self {
        self
    }

    pub fn report_encoding(self, _: ReportEncoding) -> Self {
        self
    }

    pub fn build(self) -> Result<PyroscopeAgent<PyroscopeAgentReady>> {
        let mut agent = Agent {
            handle: self.create()?,
            is_running: false,
            hosted: Vec::new(),
        };
        for source in self.backends {
            agent.add(source, self.func, &self.tags)?;
        }
        Ok(PyroscopeAgent(agent, PhantomData))
    }

    fn create(&self) -> Result<Handle> {
        let mut strings = Strings::default();
        let tags = strings.list(
            "a tag",
            self.tags.iter().flat_map(|tag| [&tag.key, &tag.value]),
        )?;
        let headers = strings.list("a header", &self.headers)?;
        let basic_auth = if self.auth_token.is_empty() {
            &self.basic_auth
        } else {
            &Default::default()
        };
        let opts = ffi::AgentOpts {
            application_name: strings.option("the application name", &self.application_name)?,
            tags: if self.tags.is_empty() {
                null()
            } else {
                tags.as_ptr().cast()
            },
            server_address: strings.option("the URL", &self.url)?,
            auth_token: strings.option("the token", &self.auth_token)?,
            basic_auth_user: strings.option("the user", &basic_auth.0)?,
            basic_auth_password: strings.option("the password", &basic_auth.1)?,
            tenant_id: strings.option("the tenant", &self.tenant_id)?,
            headers: if self.headers.is_empty() {
                null()
            } else {
                headers.as_ptr()
            },
            on_log: Some(ffi::pyro_log_to_stderr),
            log_level: ffi::LOG_WARN,
            upload_interval_ns: self
                .upload_interval
                .as_nanos()
                .try_into()
                .unwrap_or(i64::MAX),
            ..Default::default()
        };
        let mut handle = null_mut();
        // SAFETY: it copies the options.
        unsafe { ffi::pyro_agent_create(&opts, &mut handle) }.check()?;
        Ok(handle)
    }
}

struct Agent {
    handle: Handle,
    is_running: bool,
    hosted: Vec<Arc<Hosted>>,
}

// SAFETY: an agent may be used from any thread, and the one call through &self may overlap others.
unsafe impl Send for Agent {}
unsafe impl Sync for Agent {}

impl Agent {
    fn add(&mut self, source: Source, func: Option<Func>, tags: &[Tag]) -> Result<()> {
        let state = match source {
            Source::Custom(mut own) => {
                tags.iter()
                    .try_for_each(|tag| own.add_rule(Rule::GlobalTag(tag.clone())))?;
                self.set_tag("pyroscope_spy", Some(&own.spy_name()?))?;
                own.initialize()?;
                State::Custom(own)
            }
            Source::Builtin {
                options,
                reports_pid,
            } => {
                if reports_pid {
                    let pid = if options.pid == 0 {
                        std::process::id().into()
                    } else {
                        options.pid
                    };
                    self.set_tag("pid", Some(&pid.to_string()))?;
                }
                if func.is_none() || !matches!(options.kind, Kind::Cpu | Kind::Wall) {
                    let mut backend = ffi::Backend::default();
                    // SAFETY: the first fills in the backend, which the second takes over.
                    options.call(|opts| unsafe {
                        ffi::pyro_backend_of_profiler(opts.kinds, opts, &mut backend)
                    })?;
                    return unsafe { ffi::pyro_agent_add_backend(self.handle, &backend) }.check();
                }
                State::Builtin {
                    options,
                    profiler: None,
                    has_stopped: false,
                }
            }
        };
        let hosted = Hosted::new(state, func)?;
        self.hosted.push(hosted.clone());
        hosted.add_to(self.handle)
    }

    fn set_tag(&self, name: &str, value: Option<&str>) -> Result<()> {
        let name = ffi::exact("a tag", name)?;
        let value = value.map(|value| ffi::exact("a tag", value)).transpose()?;
        let value = value.as_ref().map_or(null(), |value| value.as_ptr());
        // SAFETY: it copies both.
        unsafe { ffi::pyro_agent_set_tag(self.handle, name.as_ptr(), value) }.check()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        if !self.is_running {
            // SAFETY: the agent is ours.
            unsafe { ffi::pyro_agent_destroy(self.handle) }
        }
    }
}

/// Adds or removes a rule in the user's own backends. Returns whether there are any.
fn tell(hosted: &[Arc<Hosted>], rule: &Rule, is_added: bool) -> Result<bool> {
    let change = if is_added {
        <dyn Backend>::add_rule
    } else {
        <dyn Backend>::remove_rule
    };
    hosted.iter().try_fold(false, |any, one| {
        let is_custom = one.with_state(|state| match state {
            State::Custom(own) => change(own.as_ref(), rule.clone()).map(|()| true),
            _ => Ok(false),
        });
        Ok(is_custom? || any)
    })
}

fn change_thread_tag(hosted: &[Arc<Hosted>], id: u64, tag: Tag, is_added: bool) -> Result<()> {
    let entry = Entry::new(&tag.key, &tag.value);
    let has_custom = tell(hosted, &Rule::ThreadTag(id, tag), is_added)?;
    // SAFETY: it has no requirements.
    let is_own = id == own_thread() || id == unsafe { ffi::gettid() } as u64;
    match (is_own, is_added) {
        (true, true) => tags::push([entry]),
        (true, false) => tags::remove(|other| other.equals(&entry)),
        _ if has_custom || cfg!(not(has_library)) => {}
        _ => return Err(Error::Invalid("a thread can tag only itself".into())),
    }
    Ok(())
}

fn own_thread() -> u64 {
    // SAFETY: it has no requirements.
    unsafe { ffi::pthread_self() as u64 }
}

#[derive(Debug)]
pub struct PyroscopeAgentReady;
#[derive(Debug)]
pub struct PyroscopeAgentRunning;

/// One that is dropped while it runs goes on until the process exits, and then sends what is left.
///
/// ```no_run
/// use pyrometer::{profiler_backend, Kind, PyroscopeAgent};
/// let agent = PyroscopeAgent::builder("http://localhost:4040", "shop")
///     .backend(profiler_backend(Kind::Cpu))
///     .backend(profiler_backend(Kind::Heap))
///     .build()?
///     .start()?;
/// // ...
/// agent.stop()?.shutdown();
/// # Ok::<(), pyrometer::Error>(())
/// ```
pub struct PyroscopeAgent<S>(Agent, PhantomData<S>);

impl<S> std::fmt::Debug for PyroscopeAgent<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PyroscopeAgent")
            .field("is_running", &self.0.is_running)
            .finish()
    }
}

impl<S> PyroscopeAgent<S> {
    /// Stops it if it runs, and shuts its backends down.
    pub fn shutdown(mut self) {
        self.0.is_running = false;
    }
}

impl PyroscopeAgent<PyroscopeAgentReady> {
    pub fn builder<T: AsRef<str>>(url: T, application_name: T) -> PyroscopeAgentBuilder {
        PyroscopeAgentBuilder::new(url, application_name)
    }

    pub fn default_builder() -> PyroscopeAgentBuilder {
        PyroscopeAgentBuilder::default()
    }

    pub fn start(mut self) -> Result<PyroscopeAgent<PyroscopeAgentRunning>> {
        // SAFETY: the agent is ours.
        unsafe { ffi::pyro_agent_start(self.0.handle) }.check()?;
        ffi::warn_if_unsupported();
        self.0.is_running = true;
        Ok(PyroscopeAgent(self.0, PhantomData))
    }
}

impl PyroscopeAgent<PyroscopeAgentRunning> {
    /// Sends what is left, within 3 seconds. What a server does not take is a warning on stderr.
    pub fn stop(mut self) -> Result<PyroscopeAgent<PyroscopeAgentReady>> {
        // SAFETY: the agent is ours.
        if let Err(error) = unsafe { ffi::pyro_agent_stop(self.0.handle) }.check() {
            eprintln!("pyrometer: {error}");
        }
        self.0.is_running = false;
        Ok(PyroscopeAgent(self.0, PhantomData))
    }

    /// Returns two functions, which add and remove a tag of the thread that calls them.
    #[allow(clippy::type_complexity)]
    pub fn tag_wrapper(
        &self,
    ) -> (
        impl Fn(String, String) -> Result<()> + Send + Sync + 'static,
        impl Fn(String, String) -> Result<()> + Send + Sync + 'static,
    ) {
        let changer = |is_added| {
            let hosted = self.0.hosted.clone();
            move |key, value| {
                change_thread_tag(&hosted, own_thread(), Tag::new(key, value), is_added)
            }
        };
        (changer(true), changer(false))
    }

    /// It is on every profile from the current one on.
    pub fn add_global_tag(&self, tag: Tag) -> Result<()> {
        self.0.set_tag(&tag.key, Some(&tag.value))?;
        tell(&self.0.hosted, &Rule::GlobalTag(tag), true).map(drop)
    }

    pub fn remove_global_tag(&self, tag: Tag) -> Result<()> {
        self.0.set_tag(&tag.key, None)?;
        tell(&self.0.hosted, &Rule::GlobalTag(tag), false).map(drop)
    }

    /// The id is the caller's own, from `pthread_self` or `gettid`, or one that your backend knows.
    pub fn add_thread_tag(&self, thread_id: u64, tag: Tag) -> Result<()> {
        change_thread_tag(&self.0.hosted, thread_id, tag, true)
    }

    pub fn remove_thread_tag(&self, thread_id: u64, tag: Tag) -> Result<()> {
        change_thread_tag(&self.0.hosted, thread_id, tag, false)
    }
}
