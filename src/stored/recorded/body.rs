//! What each version of a stored record is loaded into.

use std::sync::Arc;

use crate::cpu::CpuSnapshot;
use crate::record::{Figures, Interval, Judgement, Layout, PhaseTimes, RawSpan, Row};

/// The parts of a record that depend on its declarations.
pub(super) struct Body {
    pub(super) layout: Arc<Layout>,
    pub(super) samples: Vec<PhaseTimes>,
    pub(super) rows: Vec<Option<Row>>,
    pub(super) intervals: Vec<(usize, Interval)>,
    pub(super) spans: Vec<RawSpan>,
    pub(super) cpu: CpuSnapshot,
    pub(super) unphased: Figures,
    /// `None` if none was stored, or a later release's was.
    pub(super) judgement: Option<Judgement>,
}
