use std::sync::Arc;

use super::guard::{extend, holds_a_value, maps_to, ways_to_take};
use super::ledger::Ledger;
use super::{Guard, OwnedGuard, TryLockError};

/// [`tokio::sync::Mutex`], profiled.
pub struct Mutex<T: ?Sized> {
    ledger: Ledger,
    inner: tokio::sync::Mutex<T>,
}

pub type MutexGuard<'a, T> = Guard<'a, tokio::sync::MutexGuard<'a, T>>;
pub type MappedMutexGuard<'a, T> = Guard<'a, tokio::sync::MappedMutexGuard<'a, T>>;
pub type OwnedMutexGuard<T> = OwnedGuard<tokio::sync::MutexGuard<'static, T>, Mutex<T>>;

holds_a_value!(Mutex);
maps_to!(MutexGuard, MappedMutexGuard, mut);

impl<T: ?Sized> Mutex<T> {
    ways_to_take! { "Mutex", MutexGuard, OwnedMutexGuard, lock, try_lock, blocking_lock, lock_owned, try_lock_owned }

    pub fn blocking_lock_owned(self: Arc<Self>) -> OwnedMutexGuard<T>
    where
        T: 'static,
    {
        // SAFETY: the guard goes with `self`.
        OwnedGuard::new(unsafe { extend(&self) }.blocking_lock(), self)
    }
}

impl<T: ?Sized> OwnedMutexGuard<T> {
    pub fn mutex(this: &Self) -> &Arc<Mutex<T>> {
        &this.lock
    }
}
