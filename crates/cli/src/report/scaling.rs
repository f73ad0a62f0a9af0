//! What a scaling table comes to: a number of workers, and why.

use mark_stats::{Scaling, ScalingRow};

use crate::units::plural;

/// The advice is the fewest workers whose pause is within this ratio of the best, as the library's.
const NEARLY_BEST: f64 = 1.05;
/// A cause is named from this much lost speedup. Less is noise.
const NOTABLE_LOSS: f64 = 0.02;

/// Its texts are whole sentences.
pub struct Conclusion {
    pub workers: usize,
    pub claim: String,
    pub evidence: String,
}

impl Conclusion {
    pub fn of(scaling: &Scaling<'_>) -> Self {
        let rows: Vec<ScalingRow<'_>> = scaling.rows().collect();
        let best: f64 = rows.iter().map(ScalingRow::speedup).fold(1.0, f64::max);
        let is_enough = |row: &ScalingRow<'_>| row.speedup() * NEARLY_BEST >= best;
        let index: usize = rows.iter().position(is_enough).unwrap_or(0);
        let (chosen, fewest): (ScalingRow<'_>, String) = (rows[index], crew(&rows[0]));
        let speed = |row: &ScalingRow<'_>| {
            format!("{} were {:.2}× as fast as {fewest}", crew(row), row.speedup())
        };

        let gain: Option<String> = (index > 0).then(|| speed(&chosen) + ".");
        let why_no_more: String = match rows.get(index + 1) {
            None => "No larger number was tried.".to_owned(),
            Some(next) => {
                let loss: Option<String> = losses(next).first().map(|(cause, _): &(&str, f64)| {
                    format!(", and their largest loss was {cause}")
                });
                format!("More did not pay: {}{}.", speed(next), loss.unwrap_or_default())
            }
        };
        let claim: String = match scaling.is_work_counted() {
            true => format!("Use {}.", crew(&chosen)),
            false => {
                format!("Use {}, if each number of workers met the same heaps.", crew(&chosen))
            }
        };
        let evidence: Vec<String> = gain.into_iter().chain([why_no_more]).collect();
        Self { workers: chosen.workers(), claim, evidence: evidence.join(" ") }
    }
}

pub fn crew(row: &ScalingRow<'_>) -> String {
    plural(row.workers() as u64, "worker")
}

/// What took a notable part of the row's speedup, and how much, the largest first.
pub fn losses(row: &ScalingRow<'_>) -> Vec<(&'static str, f64)> {
    let notable = row.lost().filter(|&(_, lost): &(&str, f64)| lost >= NOTABLE_LOSS);
    let mut losses: Vec<(&str, f64)> =
        notable.map(|(name, lost): (&'static str, f64)| (words(name), lost)).collect();
    losses.sort_by(|(_, a): &(&str, f64), (_, b): &(&str, f64)| b.total_cmp(a));
    losses
}

fn words(cause: &'static str) -> &'static str {
    match cause {
        "serial" => "serial phases",
        "slow_scan" => "slower scanning",
        "out_of_work" => "running out of work",
        "barrier" => "waiting for one another",
        "late_start" => "starting late",
        "queued" => "queueing for a CPU",
        "throttled" => "a CPU quota",
        "lock" => "locks",
        "stolen" => "the hypervisor",
        "off_cpu" => "time off the CPU",
        "unattributed" => "unattributed time",
        other => other,
    }
}
