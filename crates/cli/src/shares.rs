//! Workers' time by share and by cause, summed over any number of phases and cycles.

use std::time::Duration;

use mark_stats::{CycleRecord, Loss, PhaseRecord, Share, TimeSplit, Work};

/// The shares that are shown, with their labels. Spinning and blocking count as one wait.
const SHOWN: [(Share, &str); 7] = [
    (Share::OnCpu, "scanning, on CPU"),
    (Share::Scanning, "scanning"),
    (Share::OffCpu, "scanning, off CPU"),
    (Share::LateStart, "late start"),
    (Share::OutOfWork, "out of work"),
    (Share::Barrier, "barrier"),
    (Share::Unattributed, "unattributed"),
];

/// Nanoseconds in each of the shown shares. They don't overlap, and add up to workers × wall time.
#[derive(Clone, Default)]
pub struct Shares([Option<f64>; SHOWN.len()]);

impl Shares {
    pub fn add(&mut self, split: Option<TimeSplit>) {
        let Some(split) = split else { return };
        for (sum, (share, _)) in self.0.iter_mut().zip(SHOWN) {
            let is_halved: bool = share == Share::Scanning && split.get(Share::OnCpu).is_some();
            if let Some(time) = split.get(share).filter(|_| !is_halved) {
                *sum.get_or_insert(0.0) += time.as_nanos() as f64;
            }
        }
    }

    pub fn total(&self) -> f64 {
        self.0.iter().flatten().sum()
    }

    pub fn get(&self, wanted: Share) -> Option<f64> {
        self.measured().find(|&(share, ..)| share == wanted).map(|(.., nanos)| nanos)
    }

    /// Every share that can be shown, with its label.
    pub fn labels() -> impl Iterator<Item = (Share, &'static str)> {
        SHOWN.into_iter()
    }

    pub fn measured(&self) -> impl Iterator<Item = (Share, &'static str, f64)> {
        Self::labels().zip(self.0).filter_map(
            |((share, label), nanos): ((Share, &'static str), Option<f64>)| {
                Some((share, label, nanos?))
            },
        )
    }
}

/// The workers' time in each parallel phase, by the causes that the verdicts give it to.
#[derive(Default)]
pub struct LostTime(pub Vec<PhaseLosses>);

/// Times are nanoseconds.
pub struct PhaseLosses {
    pub path: String,
    pub is_pause: bool,
    /// Workers × wall time.
    pub total: f64,
    pub lost: Vec<(Loss<'static>, f64)>,
}

impl LostTime {
    pub fn of(record: &CycleRecord) -> Self {
        let mut lost: Self = Self::default();
        lost.add(record);
        lost
    }

    pub fn add(&mut self, record: &CycleRecord) {
        for phase in record.phases() {
            let Some(split) = phase.split() else { continue };
            let own: &mut PhaseLosses = self.entry(&phase);
            own.total += split.total().as_nanos() as f64;
            phase.lost().for_each(|(loss, time): (Loss<'static>, Duration)| own.add(loss, time));
        }
    }

    fn entry(&mut self, phase: &PhaseRecord<'_>) -> &mut PhaseLosses {
        let known: Option<usize> =
            self.0.iter().position(|it: &PhaseLosses| it.path == phase.path());
        let index: usize = known.unwrap_or_else(|| {
            let (path, is_pause): (String, bool) = (phase.path().to_owned(), phase.is_pause());
            self.0.push(PhaseLosses { path, is_pause, total: 0.0, lost: Vec::new() });
            self.0.len() - 1
        });
        &mut self.0[index]
    }
}

impl PhaseLosses {
    fn add(&mut self, loss: Loss<'static>, time: Duration) {
        match self.lost.iter_mut().find(|(known, _)| *known == loss) {
            Some((_, sum)) => *sum += time.as_nanos() as f64,
            None => self.lost.push((loss, time.as_nanos() as f64)),
        }
    }
}

/// The time for which workers were ready to run and had no CPU, before they joined or after.
pub fn queued_time(work: &Work<'_>) -> Option<Duration> {
    work.queued_time().into_iter().chain(work.late_queued_time()).reduce(Duration::saturating_add)
}
