//! Tokio's locks, which tell [lock profiles](crate::Kind::Lock) who waited and who held them.
//!
//! Change `tokio::sync` to `pyrometer::sync` in the import. With the level `Trace` on for the target
//! `pyrometer::sync` of the crate `log`, each lock and release is logged, with how long it waited or
//! held and where the lock was made.

mod guard;
mod ledger;
mod mutex;
mod rwlock;
mod semaphore;

pub use guard::{Guard, OwnedGuard};
pub use mutex::{MappedMutexGuard, Mutex, MutexGuard, OwnedMutexGuard};
pub use rwlock::{
    OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, RwLockMappedWriteGuard, RwLockReadGuard,
    RwLockWriteGuard,
};
pub use semaphore::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
pub use tokio::sync::{AcquireError, TryAcquireError, TryLockError};
