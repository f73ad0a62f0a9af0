//! Workers' time by share, summed over any number of phases and cycles.

use mark_stats::{Share, TimeSplit};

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
    pub fn of(split: Option<TimeSplit>) -> Self {
        let mut shares = Self::default();
        shares.add(split);
        shares
    }

    pub fn add(&mut self, split: Option<TimeSplit>) {
        let Some(split) = split else { return };
        for (sum, (share, _)) in self.0.iter_mut().zip(SHOWN) {
            let is_halved = share == Share::Scanning && split.get(Share::OnCpu).is_some();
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
        Self::labels()
            .zip(self.0)
            .filter_map(|((share, label), nanos)| Some((share, label, nanos?)))
    }
}
