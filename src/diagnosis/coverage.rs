//! Says how far a verdict can go. Times are nanoseconds.

/// How much of what the workers did was measured.
#[derive(Clone, Copy, Default)]
pub(super) struct Coverage {
    pub(super) has_clock_error: bool,
    /// Waits were timed, or idle workers were declared to sleep or leave.
    pub(super) sees_idling: bool,
    /// Workers were taken to leave when idle. Those that stayed may still have idled unseen.
    pub(super) sees_leaving: bool,
    pub(super) is_inferred: bool,
    /// Some worker that sleeps when idle has no time queued to tell sleep by.
    pub(super) lacks_queued_time: bool,
    /// The scanning of the workers that have a CPU time, and all of their time.
    pub(super) measured: f64,
    pub(super) measured_total: f64,
    /// The scanning of the other workers, which may hide a loss of any size.
    pub(super) unmeasured: f64,
    /// All time queued, harmless or not.
    pub(super) queued: f64,
}

impl Coverage {
    pub(super) fn merge(&mut self, other: &Self) {
        self.has_clock_error |= other.has_clock_error;
        self.sees_idling |= other.sees_idling;
        self.sees_leaving |= other.sees_leaving;
        self.is_inferred |= other.is_inferred;
        self.lacks_queued_time |= other.lacks_queued_time;
        self.measured += other.measured;
        self.measured_total += other.measured_total;
        self.unmeasured += other.unmeasured;
        self.queued += other.queued;
    }
}
