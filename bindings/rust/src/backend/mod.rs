//! The sources of an agent's profiles, as the crate pyroscope 0.5 has them.

pub(crate) mod builtin;
pub(crate) mod hosted;
mod types;

use std::fmt::Debug;
use std::marker::PhantomData;

pub use types::{Metadata, Report, Rule, Ruleset, StackBuffer, StackFrame, StackTrace, Tag};

use crate::{Options, Result};

/// Which tags each sample gets.
#[derive(Clone, Copy, Debug, Default)]
pub struct BackendConfig {
    pub report_thread_id: bool,
    pub report_thread_name: bool,
    pub report_pid: bool,
    pub report_oncpu: bool,
}

/// A sampler of your own. An error or a panic in `report` is printed, and loses only that period.
pub trait Backend: Send + Debug {
    fn spy_name(&self) -> Result<String>;
    /// What its samples measure: "cpu" by default, or another kind of time such as "wall".
    fn spy_extension(&self) -> Result<Option<String>>;
    fn sample_rate(&self) -> Result<u32>;
    /// Called when the agent is built.
    fn initialize(&mut self) -> Result<()>;
    fn shutdown(self: Box<Self>) -> Result<()>;
    /// Gives all since the last call.
    fn report(&mut self) -> Result<Vec<Report>>;
    fn add_rule(&self, rule: Rule) -> Result<()>;
    fn remove_rule(&self, rule: Rule) -> Result<()>;
    fn set_config(&self, config: BackendConfig);
    fn get_config(&self) -> Result<BackendConfig>;
}

#[derive(Debug)]
pub struct BackendUninitialized;

#[derive(Debug)]
pub(crate) enum Source {
    Builtin { options: Options, reports_pid: bool },
    Custom(Box<dyn Backend>),
}

/// What an agent's builder takes.
#[derive(Debug)]
pub struct BackendImpl<S = BackendUninitialized>(pub(crate) Source, PhantomData<S>);

impl BackendImpl {
    pub fn new(backend: Box<dyn Backend>, config: Option<BackendConfig>) -> Self {
        config.inspect(|&config| backend.set_config(config));
        Self(Source::Custom(backend), PhantomData)
    }
}
