use std::fmt;
use std::future::Future;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Duration;

use super::ledger::{Hold, Ledger};

/// One of Tokio's guards, whose release is recorded.
#[must_use = "the lock is released when this is dropped"]
pub struct Guard<'a, G> {
    // It goes first, or the next holder could be charged for this one.
    pub(super) hold: Hold<'a>,
    pub(super) inner: G,
}

impl<'a, G> Guard<'a, G> {
    pub(super) fn at_once(ledger: &'a Ledger, what: &'static str, inner: G) -> Self {
        Self {
            hold: ledger.hold(what, Duration::ZERO),
            inner,
        }
    }

    pub(super) async fn after(
        ledger: &'a Ledger,
        what: &'static str,
        future: impl Future<Output = G>,
    ) -> Self {
        let (inner, waited) = ledger.wait(future).await;
        Self {
            hold: ledger.hold(what, waited),
            inner,
        }
    }

    pub(super) fn convert<H>(this: Self, change: impl FnOnce(G) -> H) -> Guard<'a, H> {
        Guard {
            hold: this.hold,
            inner: change(this.inner),
        }
    }

    pub(super) fn try_convert<H>(
        this: Self,
        change: impl FnOnce(G) -> Result<H, G>,
    ) -> Result<Guard<'a, H>, Self> {
        let Self { hold, inner } = this;
        match change(inner) {
            Ok(inner) => Ok(Guard { hold, inner }),
            Err(inner) => Err(Self { hold, inner }),
        }
    }
}

/// A [`Guard`] that keeps its lock alive.
#[must_use = "the lock is released when this is dropped"]
pub struct OwnedGuard<G, L: ?Sized> {
    // Always there. As MaybeUninit its references need not stay valid once the lock is freed.
    guard: MaybeUninit<Guard<'static, G>>,
    pub(super) lock: Arc<L>,
}

/// # Safety
/// What borrows from the result must end before `lock` does, or go into an OwnedGuard with it.
pub(super) unsafe fn extend<L: ?Sized>(lock: &Arc<L>) -> &'static L {
    unsafe { &*Arc::as_ptr(lock) }
}

impl<G, L: ?Sized> OwnedGuard<G, L> {
    pub(super) fn new(guard: Guard<'static, G>, lock: Arc<L>) -> Self {
        Self {
            guard: MaybeUninit::new(guard),
            lock,
        }
    }

    pub(super) fn guard(&self) -> &Guard<'static, G> {
        // SAFETY: it is always there.
        unsafe { self.guard.assume_init_ref() }
    }

    pub(super) fn guard_mut(&mut self) -> &mut Guard<'static, G> {
        // SAFETY: it is always there.
        unsafe { self.guard.assume_init_mut() }
    }

    /// The lock outlives the call.
    pub(super) fn open<R>(this: Self, take: impl FnOnce(Guard<'static, G>, &Arc<L>) -> R) -> R {
        let this = ManuallyDrop::new(this);
        // SAFETY: each field is moved out once, and `this` is not dropped.
        unsafe {
            let lock = std::ptr::read(&this.lock);
            take(this.guard.assume_init_read(), &lock)
        }
    }
}

impl<G, L: ?Sized> Drop for OwnedGuard<G, L> {
    fn drop(&mut self) {
        // SAFETY: it is always there, and the lock goes after it.
        unsafe { self.guard.assume_init_drop() }
    }
}

macro_rules! stands_for_its_guard {
    ([$($generics:tt)*] $type:ty, $own:ident => $shared:expr, $unique:expr) => {
        impl<$($generics)*> Deref for $type where G: Deref {
            type Target = G::Target;

            fn deref(&self) -> &G::Target {
                let $own = self;
                &$shared.inner
            }
        }

        impl<$($generics)*> DerefMut for $type where G: DerefMut {
            fn deref_mut(&mut self) -> &mut G::Target {
                let $own = self;
                &mut $unique.inner
            }
        }

        impl<$($generics)*> fmt::Debug for $type where G: fmt::Debug {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $own = self;
                $shared.inner.fmt(f)
            }
        }

        impl<$($generics)*> fmt::Display for $type where G: fmt::Display {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $own = self;
                $shared.inner.fmt(f)
            }
        }
    };
}

stands_for_its_guard!([G] Guard<'_, G>, own => own, own);
stands_for_its_guard!([G, L: ?Sized] OwnedGuard<G, L>, own => own.guard(), own.guard_mut());

/// The ways to take a lock: in a task, at once or on a blocking thread, and the first two from an Arc.
macro_rules! ways_to_take {
    ($what:literal, $guard:ident, $owned:ident, $take:ident, $try:ident, $blocking:ident, $take_owned:ident, $try_owned:ident) => {
        pub async fn $take(&self) -> $guard<'_, T> {
            Guard::after(&self.ledger, $what, self.inner.$take()).await
        }

        pub fn $try(&self) -> Result<$guard<'_, T>, TryLockError> {
            Ok(Guard::at_once(&self.ledger, $what, self.inner.$try()?))
        }

        /// Panics if it has to wait in an asynchronous context.
        pub fn $blocking(&self) -> $guard<'_, T> {
            let (inner, waited) = self
                .ledger
                .block(self.inner.$try().ok(), || self.inner.$blocking());
            Guard {
                hold: self.ledger.hold($what, waited),
                inner,
            }
        }

        pub async fn $take_owned(self: Arc<Self>) -> $owned<T>
        where
            T: 'static,
        {
            // SAFETY: the future ends before `self`, and the guard goes with that.
            let guard = unsafe { extend(&self) }.$take().await;
            OwnedGuard::new(guard, self)
        }

        pub fn $try_owned(self: Arc<Self>) -> Result<$owned<T>, TryLockError>
        where
            T: 'static,
        {
            // SAFETY: the guard goes with `self`.
            Ok(OwnedGuard::new(unsafe { extend(&self) }.$try()?, self))
        }
    };
}

/// What a Mutex and a RwLock have in common.
macro_rules! holds_a_value {
    ($lock:ident) => {
        impl<T> $lock<T> {
            #[track_caller]
            pub fn new(value: T) -> Self {
                Self {
                    ledger: Ledger::new(),
                    inner: tokio::sync::$lock::new(value),
                }
            }

            #[track_caller]
            pub const fn const_new(value: T) -> Self {
                Self {
                    ledger: Ledger::new(),
                    inner: tokio::sync::$lock::const_new(value),
                }
            }

            pub fn into_inner(self) -> T {
                self.inner.into_inner()
            }
        }

        impl<T: ?Sized> $lock<T> {
            pub fn get_mut(&mut self) -> &mut T {
                self.inner.get_mut()
            }
        }

        impl<T> From<T> for $lock<T> {
            #[track_caller]
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: Default> Default for $lock<T> {
            #[track_caller]
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T: ?Sized + std::fmt::Debug> std::fmt::Debug for $lock<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.inner.fmt(f)
            }
        }
    };
}

/// Guards of a part of the value.
macro_rules! maps_to {
    ($from:ident, $to:ident $(, $mutable:tt)?) => {
        impl<'a, T: ?Sized> $from<'a, T> {
            pub fn map<U: ?Sized>(this: Self, part: impl FnOnce(&$($mutable)? T) -> &$($mutable)? U) -> $to<'a, U> {
                Guard::convert(this, |inner| tokio::sync::$from::map(inner, part))
            }

            pub fn try_map<U: ?Sized>(this: Self, part: impl FnOnce(&$($mutable)? T) -> Option<&$($mutable)? U>) -> Result<$to<'a, U>, Self> {
                Guard::try_convert(this, |inner| tokio::sync::$from::try_map(inner, part))
            }
        }
    };
}

pub(super) use {holds_a_value, maps_to, ways_to_take};
