//! The library's tags are a stack for each thread. This mirrors it, so that they can end in any order.

use std::cell::RefCell;
use std::ffi::CString;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::ffi;

/// Its address tells it from an equal one. A mark, which only shows a place, has no name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entry(Arc<(CString, CString)>);

thread_local!(static STACK: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) });

/// Does nothing in a thread that is ending.
fn with_stack<T: Default>(change: impl FnOnce(&mut Vec<Entry>) -> T) -> T {
    STACK
        .try_with(|stack| change(&mut stack.borrow_mut()))
        .unwrap_or_default()
}

impl Entry {
    pub fn new(name: &str, value: &str) -> Self {
        Self(Arc::new((ffi::lossy(name), ffi::lossy(value))))
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    #[cfg(feature = "tracing")]
    pub fn has_name_of(&self, other: &Self) -> bool {
        self.0 .0 == other.0 .0
    }

    fn is_mark(&self) -> bool {
        self.0 .0.is_empty()
    }
}

pub(crate) fn push(entries: impl IntoIterator<Item = Entry>) {
    with_stack(|stack| {
        for entry in entries {
            if !entry.is_mark() {
                // SAFETY: it copies both.
                unsafe { ffi::pyro_tag_push(entry.0 .0.as_ptr(), entry.0 .1.as_ptr()) };
            }
            stack.push(entry);
        }
    });
}

/// Takes off the last entry that is `found`, and moves those above it into `above`.
pub(crate) fn cut(found: impl Fn(&Entry) -> bool, above: &mut Vec<Entry>) {
    with_stack(|stack| {
        let Some(at) = stack.iter().rposition(found) else {
            return;
        };
        // SAFETY: it has no requirements.
        stack[at..]
            .iter()
            .filter(|entry| !entry.is_mark())
            .for_each(|_| unsafe { ffi::pyro_tag_pop() });
        above.extend(stack.drain(at..).skip(1));
    });
}

pub(crate) fn remove(found: impl Fn(&Entry) -> bool) {
    let mut above = Vec::new();
    cut(found, &mut above);
    push(above);
}

pub(crate) fn current() -> Vec<Entry> {
    with_stack(|stack| {
        stack
            .iter()
            .filter(|entry| !entry.is_mark())
            .cloned()
            .collect()
    })
}

/// Ends a tag when it is dropped.
#[must_use = "the tag ends when this is dropped"]
#[derive(Debug)]
pub struct TagGuard(Entry, PhantomData<*const ()>);

/// Tags this thread's samples. Of two tags with one name the later wins, and those beyond 2 KB are
/// left out. Across an `.await`, use [`TagFuture`](crate::TagFuture).
pub fn tag(name: &str, value: &str) -> TagGuard {
    let entry = Entry::new(name, value);
    push([entry.clone()]);
    TagGuard(entry, PhantomData)
}

impl Drop for TagGuard {
    fn drop(&mut self) {
        remove(|entry| entry.is(&self.0));
    }
}
