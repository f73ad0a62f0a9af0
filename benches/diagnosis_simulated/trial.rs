//! One case: the truth by experiment, beside the library's answer.

use std::fmt;
use std::ops::RangeInclusive;

use anyhow::Result;
use mark_stats::{CycleRecord, Summary};

use crate::answer::Answer;
use crate::case::Case;
use crate::cause::Cause;
use crate::simulation::{Pause, Replay, World};

pub struct Trial {
    pub case: Case,
    /// In nanoseconds.
    pub mean_pause: f64,
    /// The part of the pauses that each cure saves, the greatest first.
    pub savings: Vec<(Cause, f64)>,
    pub answer: Answer,
}

/// Plays the case's run to a recorder. The records and the summary leave out the baseline.
pub fn record(case: &Case, has_budget: bool) -> Result<(Vec<CycleRecord>, Summary)> {
    let replay: Replay = Replay::new(&case.world, case.workers, has_budget)?;
    if case.has_baseline {
        replay.play(&case.world.pause(1, !case.seed))?;
        replay.recorder.take_summary();
    }
    let play = |pause: Pause| -> Result<CycleRecord> { Ok(replay.play(&pause)?.to_record()) };
    let records: Vec<CycleRecord> = case.pauses_in(case.world).map(play).collect::<Result<_>>()?;
    Ok((records, replay.recorder.summary()))
}

impl Trial {
    pub fn run(case: Case) -> Result<Self> {
        let total_in = |world: World| -> f64 {
            case.pauses_in(world).map(|pause: Pause| pause.wall as f64).sum()
        };
        let total: f64 = total_in(case.world);
        let saving = |cause: Cause| -> (Cause, f64) {
            match cause.cured(case.world, case.workers) {
                cured if cured == case.world => (cause, 0.0),
                cured => (cause, (1.0 - total_in(cured) / total).max(0.0)),
            }
        };
        let mut savings: Vec<(Cause, f64)> = Cause::ALL.map(saving).into();
        savings.sort_by(|a: &(Cause, f64), b: &(Cause, f64)| b.1.total_cmp(&a.1));
        let (records, summary): (Vec<CycleRecord>, Summary) = record(&case, true)?;
        let answer: Answer = Answer::of(&records, &summary);
        Ok(Self { mean_pause: total / case.cycles as f64, case, savings, answer })
    }

    /// The same run, as a recorder with no budget answers it.
    pub fn without_budget(self) -> Result<Self> {
        let (records, summary): (Vec<CycleRecord>, Summary) = record(&self.case, false)?;
        Ok(Self { answer: Answer::of(&records, &summary), ..self })
    }

    pub fn saving(&self, cause: Cause) -> f64 {
        self.savings
            .iter()
            .find(|it: &&(Cause, f64)| it.0 == cause)
            .map_or(0.0, |it: &(Cause, f64)| it.1)
    }

    /// A cause that has no price is said to cost nothing.
    pub fn price(&self, cause: Cause) -> RangeInclusive<f64> {
        self.answer.prices.get(&cause).cloned().unwrap_or(0.0..=0.0)
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, {:.1} ms\n    named {:?};",
            self.case,
            self.mean_pause / 1e6,
            self.answer.named
        )?;
        for &(cause, saving) in &self.savings {
            let (least, most): (f64, f64) = self.price(cause).into_inner();
            if saving.max(most) >= 0.03 {
                let [saving, least, most]: [f64; 3] =
                    [saving, least, most].map(|part: f64| 100.0 * part);
                write!(f, " {cause:?} saves {saving:.0}, priced {least:.0}-{most:.0};")?;
            }
        }
        Ok(())
    }
}
