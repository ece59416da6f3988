//! Adds up the waiting for one lock, and charges it to whoever next releases that.

use std::future::{poll_fn, Future};
use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::ffi;

const TARGET: &str = "pyrometer::sync";

pub struct Ledger {
    place: &'static Location<'static>,
    is_contended: AtomicBool,
    queue: Mutex<Queue>,
}

struct Queue {
    waiters: u32,
    since: Option<Instant>,
    owed: Duration,
}

fn nanoseconds(time: Duration) -> i64 {
    time.as_nanos().try_into().unwrap_or(i64::MAX)
}

impl Ledger {
    #[track_caller]
    pub const fn new() -> Self {
        Self {
            place: Location::caller(),
            is_contended: AtomicBool::new(false),
            queue: Mutex::new(Queue {
                waiters: 0,
                since: None,
                owed: Duration::ZERO,
            }),
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let waited = (now - queue.since.replace(now).unwrap_or(now)).saturating_mul(queue.waiters);
        queue.owed = queue.owed.saturating_add(waited);
        let result = change(&mut queue);
        self.is_contended
            .store(queue.waiters > 0 || !queue.owed.is_zero(), Relaxed);
        result
    }

    /// Returns the future's output, and how long it had to wait.
    pub async fn wait<F: Future>(&self, future: F) -> (F::Output, Duration) {
        let mut future = std::pin::pin!(future);
        let mut wait = None;
        let output = poll_fn(|context| {
            // A task that has used up its turn yields even if the lock is free.
            let has_turn = tokio::task::coop::has_budget_remaining();
            let poll = future.as_mut().poll(context);
            if poll.is_pending() && has_turn && wait.is_none() {
                wait = Some(self.begin_wait());
            }
            poll
        })
        .await;
        (output, wait.map_or(Duration::ZERO, Wait::succeed))
    }

    /// The same for a thread, unless the lock was free.
    pub fn block<G>(&self, at_once: Option<G>, take: impl FnOnce() -> G) -> (G, Duration) {
        at_once
            .map(|guard| (guard, Duration::ZERO))
            .unwrap_or_else(|| {
                let wait = self.begin_wait();
                (take(), wait.succeed())
            })
    }

    fn begin_wait(&self) -> Wait<'_> {
        self.update(|queue| queue.waiters += 1);
        Wait {
            ledger: self,
            since: Instant::now(),
            has_succeeded: false,
        }
    }

    /// `what` is such as "Mutex".
    pub fn hold(&self, what: &'static str, waited: Duration) -> Hold<'_> {
        let since = log::log_enabled!(target: TARGET, log::Level::Trace).then(|| {
            log::trace!(target: TARGET, "{what} of {} taken after waiting {waited:?}", self.place);
            Instant::now()
        });
        Hold {
            ledger: self,
            what,
            since,
        }
    }
}

/// It counts also if it is cancelled.
struct Wait<'a> {
    ledger: &'a Ledger,
    since: Instant,
    has_succeeded: bool,
}

impl Wait<'_> {
    fn succeed(mut self) -> Duration {
        self.has_succeeded = true;
        self.since.elapsed()
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.ledger.update(|queue| {
            queue.waiters -= 1;
            if self.has_succeeded && queue.waiters == 0 {
                queue.owed = Duration::ZERO; // the time that it took to wake is no holder's
            }
        });
        // SAFETY: it has no requirements.
        unsafe { ffi::pyro_record_lock_wait(nanoseconds(self.since.elapsed())) }
    }
}

#[derive(Clone)]
pub struct Hold<'a> {
    ledger: &'a Ledger,
    what: &'static str,
    /// Only if it is logged.
    since: Option<Instant>,
}

impl Hold<'_> {
    /// Charges the caller with the waiting so far.
    pub fn settle(&self) {
        if self.ledger.is_contended.load(Relaxed) {
            let owed = self.ledger.update(|queue| std::mem::take(&mut queue.owed));
            // SAFETY: it has no requirements.
            unsafe { ffi::pyro_record_lock_hold(nanoseconds(owed)) }
        }
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.settle();
        let Self {
            ledger,
            what,
            since,
        } = self;
        if let Some(since) = since {
            log::trace!(target: TARGET, "{what} of {} released after holding {:?}", ledger.place, since.elapsed());
        }
    }
}
