use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::tags::{self, Entry};

/// Gives a future tags that hold while it is polled, on whichever thread.
///
/// ```
/// use pyrometer::TagFuture;
/// # async fn check_out() {}
/// let task = check_out().with_tags([("route", "/checkout")]);
/// ```
pub trait TagFuture: Future + Sized {
    fn with_tags<N: AsRef<str>, V: AsRef<str>>(
        self,
        tags: impl IntoIterator<Item = (N, V)>,
    ) -> Tagged<Self> {
        let entries = tags
            .into_iter()
            .map(|(name, value)| Entry::new(name.as_ref(), value.as_ref()));
        Tagged {
            future: self,
            own: Own {
                entries: entries.collect(),
                mark: Entry::default(),
            },
        }
    }

    /// With the tags that hold now, for a task that is about to be spawned.
    fn in_current_tags(self) -> Tagged<Self> {
        Tagged {
            future: self,
            own: Own {
                entries: tags::current(),
                mark: Entry::default(),
            },
        }
    }
}

impl<F: Future> TagFuture for F {}

/// Tags that it adds as it runs follow it too.
#[must_use = "futures do nothing unless they are polled"]
#[derive(Debug)]
pub struct Tagged<F> {
    future: F,
    own: Own,
}

#[derive(Debug)]
struct Own {
    entries: Vec<Entry>,
    mark: Entry,
}

/// Takes the tags back from the thread, also in a panic.
struct Lent<'a>(&'a mut Own);

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let Own { entries, mark } = &mut *self.0;
        tags::cut(|entry| entry.is(mark), entries);
    }
}

impl<F: Future> Future for Tagged<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the future is never moved, and this type has neither Drop nor an Unpin of its own.
        let (future, own) = unsafe {
            let Self { future, own } = self.get_unchecked_mut();
            (Pin::new_unchecked(future), own)
        };
        tags::push([own.mark.clone()].into_iter().chain(own.entries.drain(..)));
        let _lent = Lent(own);
        future.poll(context)
    }
}
