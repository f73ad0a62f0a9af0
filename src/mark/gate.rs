//! The one file that knows whether `parallel-stats` is on.

/// Whether stalls and split arrays are recorded.
pub(crate) const ENABLED: bool = cfg!(feature = "parallel-stats");

/// A `T` that exists only with the gate on.
#[cfg(feature = "parallel-stats")]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Gated<T>(T);

#[cfg(feature = "parallel-stats")]
impl<T: Copy> Gated<T> {
    #[inline]
    pub(crate) const fn new(value: T) -> Self {
        Self(value)
    }

    #[inline]
    pub(crate) const fn get(&self) -> Option<T> {
        Some(self.0)
    }

    #[inline]
    pub(crate) fn update(&mut self, change: impl FnOnce(&mut T)) {
        change(&mut self.0);
    }
}

/// The zero-sized twin: it stores nothing, and never runs an update.
#[cfg(not(feature = "parallel-stats"))]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Gated<T>(core::marker::PhantomData<T>);

#[cfg(not(feature = "parallel-stats"))]
impl<T: Copy> Gated<T> {
    #[inline]
    pub(crate) const fn new(_value: T) -> Self {
        Self(core::marker::PhantomData)
    }

    #[inline]
    pub(crate) const fn get(&self) -> Option<T> {
        None
    }

    #[inline]
    pub(crate) fn update(&mut self, _change: impl FnOnce(&mut T)) {}
}
