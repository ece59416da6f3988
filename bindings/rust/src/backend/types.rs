//! What a backend reports.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::ops::Add;
use std::sync::{Arc, Mutex, PoisonError};

use super::BackendConfig;
use crate::Result;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag {
    pub key: String,
    pub value: String,
}

impl Tag {
    pub fn new(key: String, value: String) -> Self {
        Self { key, value }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    GlobalTag(Tag),
    ThreadTag(u64, Tag),
}

/// Its clones share their rules. `trace + &ruleset` tags a trace by them.
#[derive(Clone, Debug, Default)]
pub struct Ruleset {
    pub rules: Arc<Mutex<HashSet<Rule>>>,
}

impl Ruleset {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn add_rule(&self, rule: Rule) -> Result<bool> {
        Ok(self.rules.lock()?.insert(rule))
    }

    pub fn remove_rule(&self, rule: Rule) -> Result<bool> {
        Ok(self.rules.lock()?.remove(&rule))
    }
}

impl Add<&Ruleset> for StackTrace {
    type Output = Self;

    fn add(mut self, ruleset: &Ruleset) -> Self {
        for rule in ruleset
            .rules
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
        {
            match rule {
                Rule::ThreadTag(id, _) if self.thread_id != Some(*id) => {}
                Rule::ThreadTag(_, tag) | Rule::GlobalTag(tag) => {
                    self.metadata.add_tag(tag.clone())
                }
            }
        }
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Metadata {
    pub tags: BTreeSet<Tag>,
}

impl Metadata {
    pub fn add_tag(&mut self, tag: Tag) {
        self.tags.insert(tag);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StackFrame {
    pub module: Option<String>,
    pub name: Option<String>,
    pub filename: Option<String>,
    pub relative_path: Option<String>,
    pub absolute_path: Option<String>,
    pub line: Option<u32>,
}

impl StackFrame {
    pub fn new(
        module: Option<String>,
        name: Option<String>,
        filename: Option<String>,
        relative_path: Option<String>,
        absolute_path: Option<String>,
        line: Option<u32>,
    ) -> Self {
        Self {
            module,
            name,
            filename,
            relative_path,
            absolute_path,
            line,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StackTrace {
    pub pid: Option<u32>,
    pub thread_id: Option<u64>,
    pub thread_name: Option<String>,
    /// The leaf first.
    pub frames: Vec<StackFrame>,
    pub metadata: Metadata,
}

impl StackTrace {
    pub fn new(
        config: &BackendConfig,
        pid: Option<u32>,
        thread_id: Option<u64>,
        thread_name: Option<String>,
        frames: Vec<StackFrame>,
    ) -> Self {
        let wanted = [
            ("pid", config.report_pid, pid.map(|pid| pid.to_string())),
            (
                "thread_id",
                config.report_thread_id,
                thread_id.map(|id| id.to_string()),
            ),
            (
                "thread_name",
                config.report_thread_name,
                thread_name.clone(),
            ),
        ];
        let tags = wanted.into_iter().filter(|(_, is_on, _)| *is_on);
        let tags = tags
            .filter_map(|(key, _, value)| Some(Tag::new(key.into(), value?)))
            .collect();
        Self {
            pid,
            thread_id,
            thread_name,
            frames,
            metadata: Metadata { tags },
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &StackFrame> {
        self.frames.iter()
    }
}

#[derive(Clone, Debug, Default)]
pub struct StackBuffer {
    pub data: HashMap<StackTrace, usize>,
}

impl StackBuffer {
    pub fn new(data: HashMap<StackTrace, usize>) -> Self {
        Self { data }
    }

    pub fn record(&mut self, trace: StackTrace) -> Result<()> {
        self.record_with_count(trace, 1)
    }

    pub fn record_with_count(&mut self, trace: StackTrace, count: usize) -> Result<()> {
        *self.data.entry(trace).or_default() += count;
        Ok(())
    }

    pub fn clear(&mut self) {
        self.data.clear();
    }
}

/// One report for each set of tags.
impl From<StackBuffer> for Vec<Report> {
    fn from(buffer: StackBuffer) -> Self {
        let mut groups: HashMap<Metadata, HashMap<_, _>> = HashMap::new();
        for (trace, count) in buffer.data {
            groups
                .entry(trace.metadata.clone())
                .or_default()
                .insert(trace, count);
        }
        groups
            .into_iter()
            .map(|(metadata, data)| Report { data, metadata })
            .collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub data: HashMap<StackTrace, usize>,
    pub metadata: Metadata,
}

impl Report {
    pub fn new(data: HashMap<StackTrace, usize>) -> Self {
        Self {
            data,
            metadata: Metadata::default(),
        }
    }

    pub fn metadata(self, metadata: Metadata) -> Self {
        Self { metadata, ..self }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&StackTrace, &usize)> {
        self.data.iter()
    }

    pub fn record(&mut self, trace: StackTrace) {
        self.record_with_count(trace, 1);
    }

    pub fn record_with_count(&mut self, trace: StackTrace, count: usize) {
        *self.data.entry(trace).or_default() += count;
    }

    pub fn clear(&mut self) {
        self.data.clear();
    }
}
