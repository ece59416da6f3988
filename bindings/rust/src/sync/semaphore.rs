use std::fmt;
use std::sync::Arc;

use super::guard::extend;
use super::ledger::Ledger;
use super::{AcquireError, Guard, OwnedGuard, TryAcquireError};

const WHAT: &str = "Semaphore";

/// [`tokio::sync::Semaphore`], profiled.
pub struct Semaphore {
    ledger: Ledger,
    inner: tokio::sync::Semaphore,
}

pub type SemaphorePermit<'a> = Guard<'a, tokio::sync::SemaphorePermit<'a>>;
pub type OwnedSemaphorePermit = OwnedGuard<tokio::sync::SemaphorePermit<'static>, Semaphore>;

impl Semaphore {
    pub const MAX_PERMITS: usize = tokio::sync::Semaphore::MAX_PERMITS;

    #[track_caller]
    pub fn new(permits: usize) -> Self {
        Self {
            ledger: Ledger::new(),
            inner: tokio::sync::Semaphore::new(permits),
        }
    }

    #[track_caller]
    pub const fn const_new(permits: usize) -> Self {
        Self {
            ledger: Ledger::new(),
            inner: tokio::sync::Semaphore::const_new(permits),
        }
    }

    pub fn available_permits(&self) -> usize {
        self.inner.available_permits()
    }

    pub fn add_permits(&self, count: usize) {
        self.inner.add_permits(count);
    }

    pub fn forget_permits(&self, count: usize) -> usize {
        self.inner.forget_permits(count)
    }

    pub fn close(&self) {
        self.inner.close();
    }

    pub fn is_closed(&self) -> bool {
        self.inner.is_closed()
    }

    pub async fn acquire(&self) -> Result<SemaphorePermit<'_>, AcquireError> {
        self.acquire_many(1).await
    }

    pub async fn acquire_many(&self, count: u32) -> Result<SemaphorePermit<'_>, AcquireError> {
        let (permit, waited) = self.ledger.wait(self.inner.acquire_many(count)).await;
        permit.map(|inner| Guard {
            hold: self.ledger.hold(WHAT, waited),
            inner,
        })
    }

    pub fn try_acquire(&self) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        self.try_acquire_many(1)
    }

    pub fn try_acquire_many(&self, count: u32) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        Ok(Guard::at_once(
            &self.ledger,
            WHAT,
            self.inner.try_acquire_many(count)?,
        ))
    }

    pub async fn acquire_owned(self: Arc<Self>) -> Result<OwnedSemaphorePermit, AcquireError> {
        self.acquire_many_owned(1).await
    }

    pub async fn acquire_many_owned(
        self: Arc<Self>,
        count: u32,
    ) -> Result<OwnedSemaphorePermit, AcquireError> {
        // SAFETY: the future ends before `self`, and the permit goes with that.
        let permit = unsafe { extend(&self) }.acquire_many(count).await?;
        Ok(OwnedGuard::new(permit, self))
    }

    pub fn try_acquire_owned(self: Arc<Self>) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        self.try_acquire_many_owned(1)
    }

    pub fn try_acquire_many_owned(
        self: Arc<Self>,
        count: u32,
    ) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        // SAFETY: the permit goes with `self`.
        Ok(OwnedGuard::new(
            unsafe { extend(&self) }.try_acquire_many(count)?,
            self,
        ))
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}

impl SemaphorePermit<'_> {
    pub fn forget(self) {
        self.inner.forget();
    }

    /// Panics if they are of two semaphores.
    #[track_caller]
    pub fn merge(&mut self, other: Self) {
        self.inner.merge(other.inner);
    }

    pub fn split(&mut self, count: usize) -> Option<Self> {
        Some(Self {
            inner: self.inner.split(count)?,
            hold: self.hold.clone(),
        })
    }

    pub fn num_permits(&self) -> usize {
        self.inner.num_permits()
    }
}

impl OwnedSemaphorePermit {
    pub fn forget(self) {
        Self::open(self, |permit, _| permit.forget());
    }

    /// Panics if they are of two semaphores.
    pub fn merge(&mut self, other: Self) {
        Self::open(other, |permit, _| self.guard_mut().merge(permit));
    }

    pub fn split(&mut self, count: usize) -> Option<Self> {
        Some(Self::new(self.guard_mut().split(count)?, self.lock.clone()))
    }

    pub fn num_permits(&self) -> usize {
        self.guard().num_permits()
    }

    pub fn semaphore(&self) -> &Arc<Semaphore> {
        &self.lock
    }
}
