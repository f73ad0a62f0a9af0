//! The primitives that threads share, swapped for `loom`'s when its models run.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{PoisonError, TryLockError};

#[cfg(all(test, mark_stats_loom))]
use loom as imp;
#[cfg(not(all(test, mark_stats_loom)))]
use std as imp;

pub(crate) use imp::hint::spin_loop;
pub(crate) use imp::sync::MutexGuard;
pub(crate) use imp::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};

/// `loom`'s threads share one of the system's, and its own macro takes no `const` block.
#[cfg(all(test, mark_stats_loom))]
macro_rules! loom_thread_local {
    (static $name:ident: $type:ty = const $init:block;) => {
        loom::thread_local!(static $name: $type = $init);
    };
}
#[cfg(all(test, mark_stats_loom))]
pub(crate) use loom_thread_local as thread_local;
#[cfg(not(all(test, mark_stats_loom)))]
pub(crate) use std::thread_local;

/// A mutex that never panics or allocates once it is made.
///
/// Poison is ignored: only a user's clock can panic under one of these, and statistics must not
/// turn that into a second panic.
#[derive(Debug)]
pub(crate) struct Mutex<T>(imp::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        let mutex: Mutex<T> = Self(imp::sync::Mutex::new(value));
        // Where `std` boxes a pthread mutex, as on macOS, it does so at the first lock.
        drop(mutex.lock());
        mutex
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let guard: MutexGuard<'_, T> = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // `loom` switches threads only at an operation. Without one, no `try_lock` finds this held.
        #[cfg(all(test, mark_stats_loom))]
        drop(self.0.try_lock());
        guard
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }
}

/// A number that one thread writes at a time and any thread may read.
///
/// With one writer, a relaxed load and store make an add, at the price of a plain one.
#[derive(Debug, Default)]
pub(crate) struct Word(AtomicU64);

impl Word {
    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline]
    pub(crate) fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// Reads the number and leaves 0. Unlike the other writes, a second thread may do this.
    pub(crate) fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }
}

/// Values that are made once, and lent to one thread after another. Nobody waits.
pub(crate) struct Pool<T>(Box<[PoolPlace<T>]>);

/// `is_free` says whose turn it is, so the lock is never contended.
struct PoolPlace<T> {
    is_free: AtomicBool,
    value: Mutex<Option<Box<T>>>,
}

impl<T> Pool<T> {
    pub(crate) fn new(values: impl Iterator<Item = T>) -> Self {
        let place = |value: T| PoolPlace {
            is_free: AtomicBool::new(true),
            value: Mutex::new(Some(Box::new(value))),
        };
        Self(values.map(place).collect())
    }

    /// The first free value, and its position.
    pub(crate) fn take(&self) -> Option<(usize, Box<T>)> {
        // Acquire, from `put_back`.
        let position: usize = self.0.iter().position(|place: &PoolPlace<T>| {
            place.is_free.compare_exchange(true, false, Acquire, Relaxed).is_ok()
        })?;
        Some((position, self.0[position].value.lock().take()?))
    }

    pub(crate) fn put_back(&self, position: usize, value: Box<T>) {
        *self.0[position].value.lock() = Some(value);
        // Release, to `take`.
        self.0[position].is_free.store(true, Release);
    }
}
