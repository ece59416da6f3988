use std::sync::Arc;

use super::guard::{extend, holds_a_value, maps_to, ways_to_take};
use super::ledger::Ledger;
use super::{Guard, OwnedGuard, TryLockError};

/// [`tokio::sync::RwLock`], profiled.
pub struct RwLock<T: ?Sized> {
    ledger: Ledger,
    inner: tokio::sync::RwLock<T>,
}

pub type RwLockReadGuard<'a, T> = Guard<'a, tokio::sync::RwLockReadGuard<'a, T>>;
pub type RwLockWriteGuard<'a, T> = Guard<'a, tokio::sync::RwLockWriteGuard<'a, T>>;
pub type RwLockMappedWriteGuard<'a, T> = Guard<'a, tokio::sync::RwLockMappedWriteGuard<'a, T>>;
pub type OwnedRwLockReadGuard<T> = OwnedGuard<tokio::sync::RwLockReadGuard<'static, T>, RwLock<T>>;
pub type OwnedRwLockWriteGuard<T> =
    OwnedGuard<tokio::sync::RwLockWriteGuard<'static, T>, RwLock<T>>;

holds_a_value!(RwLock);
maps_to!(RwLockReadGuard, RwLockReadGuard);
maps_to!(RwLockWriteGuard, RwLockMappedWriteGuard, mut);

impl<T> RwLock<T> {
    #[track_caller]
    pub fn with_max_readers(value: T, most: u32) -> Self {
        Self {
            ledger: Ledger::new(),
            inner: tokio::sync::RwLock::with_max_readers(value, most),
        }
    }
}

impl<T: ?Sized> RwLock<T> {
    ways_to_take! { "RwLock (read)", RwLockReadGuard, OwnedRwLockReadGuard, read, try_read, blocking_read, read_owned, try_read_owned }
    ways_to_take! { "RwLock (write)", RwLockWriteGuard, OwnedRwLockWriteGuard, write, try_write, blocking_write, write_owned, try_write_owned }
}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    pub fn downgrade(self) -> RwLockReadGuard<'a, T> {
        self.hold.settle();
        Guard::convert(self, tokio::sync::RwLockWriteGuard::downgrade)
    }
}

impl<T: ?Sized> OwnedRwLockWriteGuard<T> {
    pub fn downgrade(self) -> OwnedRwLockReadGuard<T> {
        Self::open(self, |guard, lock| {
            OwnedGuard::new(guard.downgrade(), lock.clone())
        })
    }
}
