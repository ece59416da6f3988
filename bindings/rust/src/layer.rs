use std::fmt;

use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::Subscriber;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::tags::{self, Entry};

/// Tags samples with `span_name`, the innermost span that is entered.
///
/// ```
/// use tracing_subscriber::layer::SubscriberExt;
/// let subscriber = tracing_subscriber::registry().with(pyrometer::TagLayer::new().fields(&["route"]));
/// ```
#[derive(Clone, Debug, Default)]
pub struct TagLayer {
    fields: Vec<String>,
}

impl TagLayer {
    pub fn new() -> Self {
        Self::default()
    }

    /// These fields of a span and of its parents are tags too. Each value is a series on a server,
    /// but for those of `span_id` and `trace_id`. One that is recorded later counts from the next entry.
    pub fn fields(self, names: &[&str]) -> Self {
        Self {
            fields: names.iter().map(|&name| name.into()).collect(),
        }
    }
}

/// A span's tags, and for each time that it is entered, those that it then had.
#[derive(Default)]
struct SpanTags {
    latest: Vec<Entry>,
    entered: Vec<(std::thread::ThreadId, Vec<Entry>)>,
}

fn set(tags: &mut Vec<Entry>, entry: Entry) {
    tags.retain(|other| !other.has_name_of(&entry));
    tags.push(entry);
}

struct Picker<'a>(&'a TagLayer, &'a mut Vec<Entry>);

impl Visit for Picker<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if self.0.fields.iter().any(|name| name == field.name()) {
            set(self.1, Entry::new(field.name(), &format!("{value:?}")));
        }
    }
}

fn with_tags<S: Subscriber + for<'a> LookupSpan<'a>>(
    id: &Id,
    context: &Context<'_, S>,
    change: impl FnOnce(&mut SpanTags),
) {
    if let Some(span) = context.span(id) {
        span.extensions_mut().get_mut().map(change);
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TagLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut own = SpanTags::default();
        if let Some(parent) = span.parent() {
            with_tags(&parent.id(), &context, |above| {
                own.latest.clone_from(&above.latest)
            });
        }
        set(&mut own.latest, Entry::new("span_name", span.name()));
        attributes.record(&mut Picker(self, &mut own.latest));
        span.extensions_mut().replace(own);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        with_tags(id, &context, |own| {
            values.record(&mut Picker(self, &mut own.latest))
        });
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        with_tags(id, &context, |own| {
            tags::push(own.latest.iter().cloned());
            own.entered
                .push((std::thread::current().id(), own.latest.clone()));
        });
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        with_tags(id, &context, |own| {
            let here = std::thread::current().id();
            if let Some(at) = own.entered.iter().rposition(|(thread, _)| *thread == here) {
                for entry in own.entered.remove(at).1.iter().rev() {
                    tags::remove(|other| other.is(entry));
                }
            }
        });
    }
}
