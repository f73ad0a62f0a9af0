//! What each setting has measured so far, and which wins.

use std::ops::RangeInclusive;

use super::settings::Setting;
use crate::compare::Change;
use crate::table::Table;
use crate::units::{bytes, count, dash_or, percent, time};

/// A setting wins by being shown faster by this ratio. The runs are judged again after each round,
/// and without a margin some setting would too often win by chance.
const LEAST_GAIN: f64 = 1.02;

/// One run of the command. Times are nanoseconds, and sizes the bytes of its largest process.
#[derive(Clone, Copy, Default)]
pub struct Trial {
    pub elapsed: f64,
    pub paused: f64,
    pub peak_heap: Option<u64>,
    pub peak_resident: Option<u64>,
}

pub struct Trials {
    pub setting: Setting,
    pub all: Vec<Trial>,
}

impl Trials {
    pub fn of(setting: Setting) -> Self {
        Self { setting, all: Vec::new() }
    }

    fn change_from(&self, other: &Self) -> Change {
        let times =
            |trials: &Self| trials.all.iter().map(|it: &Trial| it.elapsed).collect::<Vec<f64>>();
        Change::of(&times(other), &times(self))
    }

    fn beats(&self, other: &Self) -> bool {
        other.change_from(self).is_shown_above(LEAST_GAIN)
    }

    fn mean(&self, figure: fn(&Trial) -> f64) -> f64 {
        self.all.iter().map(figure).sum::<f64>() / self.all.len() as f64
    }

    fn most(&self, size: fn(&Trial) -> Option<u64>) -> Option<u64> {
        self.all.iter().filter_map(size).max()
    }

    /// Its gain over `default`, and what that costs in memory.
    pub fn describe(&self, default: &Self) -> String {
        let change: Change = self.change_from(default);
        let interval: String =
            change.interval().map_or(String::new(), |ratio: RangeInclusive<f64>| {
                let [least, most]: [String; 2] =
                    [ratio.end(), ratio.start()].map(|it: &f64| percent(1.0 - it));
                format!(" (95% interval {least} to {most})")
            });
        let memory = |label: &str, size: fn(&Trial) -> Option<u64>| {
            let [new, old]: [Option<String>; 2] =
                [self, default].map(|it: &Self| it.most(size).map(|size: u64| bytes(size as f64)));
            Some(format!(" {label} is {} in place of {}.", new?, old?))
        };
        format!(
            "{} wins. It takes {} in place of {}, which is {} less{interval}.{}{}",
            self.setting.label(),
            time(change.new.mean),
            time(change.old.mean),
            percent(1.0 - change.ratio()),
            memory("Its peak heap", |it: &Trial| it.peak_heap).unwrap_or_default(),
            memory("Resident memory", |it: &Trial| it.peak_resident).unwrap_or_default()
        )
    }
}

/// The fastest of `others` that is shown to beat `default`, and whose heap has kept within `bound`
/// bytes. Starting the markers has a cost of its own, so it must be shown to beat the rest too.
pub fn winner<'a>(default: &Trials, others: &'a [Trials], bound: u64) -> Option<&'a Trials> {
    let fits = |it: &&Trials| {
        it.most(|trial: &Trial| trial.peak_heap).is_none_or(|peak: u64| peak <= bound)
    };
    let (with_markers, plain): (Vec<&Trials>, Vec<&Trials>) = (others.iter().filter(fits))
        .filter(|it: &&Trials| it.beats(default))
        .partition(|it: &&Trials| it.setting.starts_markers);
    let elapsed = |trials: &Trials| trials.mean(|it: &Trial| it.elapsed);
    let fastest: Option<&Trials> =
        plain.into_iter().min_by(|a: &&Trials, b: &&Trials| elapsed(a).total_cmp(&elapsed(b)));
    with_markers
        .into_iter()
        .find(|it: &&Trials| fastest.is_none_or(|plain: &Trials| it.beats(plain)))
        .or(fastest)
}

pub fn table(all: &[Trials]) -> Table {
    let numbers: [&str; 5] = ["runs", "elapsed", "paused", "peak heap", "resident"];
    let mut table: Table = Table::new(&["setting"], &numbers, &[]);
    for trials in all {
        let size = |size: fn(&Trial) -> Option<u64>| {
            dash_or(trials.most(size), |it: u64| bytes(it as f64))
        };
        table.row([
            trials.setting.label(),
            count(trials.all.len() as u64),
            time(trials.mean(|it: &Trial| it.elapsed)),
            time(trials.mean(|it: &Trial| it.paused)),
            size(|it: &Trial| it.peak_heap),
            size(|it: &Trial| it.peak_resident),
        ]);
    }
    table.without_blank_columns()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Six runs that vary by 3% around `mean`.
    fn trials(mean: f64, peak_heap: u64, starts_markers: bool) -> Trials {
        let trial = |noise: f64| Trial {
            elapsed: mean * noise,
            peak_heap: Some(peak_heap),
            ..Trial::default()
        };
        let setting = Setting { starts_markers, ..Setting::default() };
        Trials { setting, all: [1.0, 1.03, 0.97, 1.02, 0.98, 1.0].map(trial).into() }
    }

    fn winning_peak(others: &[Trials]) -> Option<u64> {
        winner(&trials(100.0, 10, false), others, 50)?.all[0].peak_heap
    }

    #[test]
    fn the_fastest_wins_if_it_is_shown_to_and_keeps_within_the_bound() {
        assert_eq!(winning_peak(&[trials(98.0, 20, false), trials(120.0, 30, false)]), None);
        let others = [trials(80.0, 20, false), trials(70.0, 30, false), trials(50.0, 60, false)];
        assert_eq!(winning_peak(&others), Some(30));
    }

    #[test]
    fn markers_win_only_if_they_are_shown_to_add_something() {
        let with_markers = |mean| winning_peak(&[trials(70.0, 30, false), trials(mean, 31, true)]);
        assert_eq!([69.0, 60.0].map(with_markers), [Some(30), Some(31)]);
    }
}
