//! A thread's readings of itself, made with as few system calls as will do.

use std::cell::{RefCell, RefMut};

use super::scheduler::Usage;
use super::source::{CpuSource, QueueReader};
use crate::declare::Issuer;
use crate::fork::Generation;
use crate::tick::Stamp;

/// What a thread has used so far. Times are nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ThreadSample {
    pub(crate) cpu: Option<u64>,
    pub(crate) queued: Option<u64>,
    pub(crate) usage: Option<Usage>,
}

/// Which end of a stretch a sample is for.
///
/// Reading the CPU clock can cost a thread its CPU, as the kernel then sees that its time slice is
/// spent. So that clock is read innermost, and the wait that follows falls within the stretch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Opening,
    Closing,
}

/// What the calling thread last learnt from one source.
#[derive(Default)]
pub(super) struct Probe {
    source: (Option<Issuer>, Generation),
    queue: Option<QueueReader>,
    pub(super) last: ThreadSample,
    /// When a stay last ended with a reading, and its CPU time. Estimated stays have carried `last`
    /// on from there.
    pub(super) last_read: Option<(Stamp, u64)>,
}

crate::sync::thread_local! {
    static PROBE: RefCell<Option<Probe>> = const { RefCell::new(None) };
}

/// Runs `use_it` with the calling thread's probe, or with a fresh one if the thread is ending.
#[inline]
pub(super) fn with_probe<R>(source: &dyn CpuSource, use_it: impl Fn(&mut Probe) -> R) -> R {
    let source: (Option<Issuer>, Generation) = (source.identity(), Generation::current());
    let own: Result<Option<R>, _> = PROBE.try_with(|probe: &RefCell<Option<Probe>>| {
        let mut probe: RefMut<'_, Option<Probe>> = probe.try_borrow_mut().ok()?;
        probe.take_if(|probe: &mut Probe| probe.source != source);
        Some(use_it(probe.get_or_insert_with(|| Probe { source, ..Probe::default() })))
    });
    own.ok().flatten().unwrap_or_else(|| use_it(&mut Probe::default()))
}

/// Arranges the closing of the thread's file now. The C library allocates for that.
pub(super) fn prepare_thread() {
    let _ = PROBE.try_with(|_| ());
}

impl Probe {
    pub(super) fn sample(&mut self, source: &dyn CpuSource, end: End) -> ThreadSample {
        let closing_cpu: Option<Option<u64>> =
            (end == End::Closing).then(|| source.current_thread());
        let usage: Option<Usage> = source.usage();
        // A thread is queued only by a switch, and that count is the cheaper to read.
        let switches = |usage: Option<Usage>| usage.map(Usage::switches);
        let has_stayed: bool = source.is_costly() && switches(usage) == switches(self.last.usage);
        let queued: Option<u64> =
            if has_stayed && usage.is_some() { self.last.queued } else { self.queued(source) };
        let cpu: Option<u64> = closing_cpu.unwrap_or_else(|| source.current_thread());
        self.last = ThreadSample { cpu, queued, usage };
        self.last
    }

    fn queued(&mut self, source: &dyn CpuSource) -> Option<u64> {
        if self.queue.is_none() {
            self.queue = source.own_queue();
        }
        Some(source.queued(self.queue.as_mut()?)?.nanos)
    }
}
