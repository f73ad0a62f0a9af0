//! An axis that is linear or logarithmic, with labels in a unit that suits its range.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::units::{TIME_UNITS, Units, unit_for};

/// A logarithmic axis over fewer decades than this is also labelled at 2 and 5.
const FEW_DECADES: f64 = 2.5;

#[derive(Clone)]
pub struct Axis {
    pub title: String,
    range: Range<f64>,
    /// What a linear axis's labels count in. A logarithmic one has none: each label has its own.
    unit: Option<f64>,
    is_whole: bool,
}

impl Axis {
    pub fn linear(quantity: &str, range: Range<f64>, units: &Units) -> Self {
        // A range of next to no width would have no room for labels that differ.
        let end = range.end.max(range.start * (1.0 + 1e-6)).max(range.start + 1e-3);
        // Labels are easier to read as 200, 400, 600 than as 0.2, 0.4, 0.6.
        let (size, unit) = unit_for(end / 3.0, units);
        let title = format!("{quantity} ({unit})");
        Self { title, range: range.start..end, unit: Some(size), is_whole: false }
    }

    pub fn counting(title: &str, range: Range<f64>) -> Self {
        Self { title: title.to_owned(), range, unit: Some(1.0), is_whole: true }
    }

    /// Over nanoseconds, from 1 up.
    pub fn log_time(quantity: &str, range: Range<f64>) -> Self {
        let start = range.start.max(1.0);
        let range = start..range.end.max(start * 10.0);
        Self { title: format!("{quantity} (log scale)"), range, unit: None, is_whole: false }
    }

    /// How far along the axis `value` lies, from 0 to 1.
    pub fn fraction(&self, value: f64) -> f64 {
        let Range { start, end } = self.range;
        let value = value.clamp(start, end);
        match self.unit {
            Some(_) => (value - start) / (end - start),
            None => (value / start).ln() / (end / start).ln(),
        }
    }

    /// The characters in the longest of `most` labels.
    pub fn label_width(&self, most: usize) -> usize {
        let labels = self.key_points(most).into_iter().map(|tick| self.format_ext(&tick));
        labels.map(|label| label.chars().count()).max().unwrap_or(0)
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (f64::from(to - from) * self.fraction(*value)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let (Range { start, end }, most) = (self.range(), hint.max_num_points());
        if most == 0 {
            return Vec::new();
        }
        if let Some(unit) = self.unit {
            let ticks = RangedCoordf64::from(start / unit..end / unit).key_points(most).into_iter();
            let ticks = ticks.filter(|tick| !self.is_whole || (tick - tick.round()).abs() < 1e-9);
            return ticks.map(|tick| tick * unit).collect();
        }
        let decades = (end / start).log10();
        let has_room = decades < FEW_DECADES && decades * 3.0 <= most as f64;
        let steps: &[f64] = if has_room { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let ticks = (0..20).flat_map(|power| steps.iter().map(move |it| it * 10f64.powi(power)));
        let ticks = ticks.filter(|tick| (start..=end).contains(tick));
        ticks.step_by((decades / most as f64).ceil().max(1.0) as usize).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        // Rounding drops the noise that a float gains by being scaled and scaled back.
        let plain = |value: f64| (value * 1e9).round() / 1e9;
        match self.unit {
            Some(unit) => plain(value / unit).to_string(),
            None => {
                let (size, unit) = unit_for(*value, TIME_UNITS);
                format!("{} {unit}", plain(value / size))
            }
        }
    }
}
