//! Numbers and names for people to read.

use std::time::{Duration, SystemTime};

/// What stands for a figure that was not measured.
pub const DASH: &str = "-";

/// Enough to tell names apart, and little enough that no name can crowd out a table.
const NAME_CHARS: usize = 40;

/// A unit's size and its name, from the smallest up.
pub type Units<'a> = [(f64, &'a str)];

pub const TIME_UNITS: &Units = &[(1.0, "ns"), (1e3, "µs"), (1e6, "ms"), (1e9, "s")];

pub const BYTE_UNITS: &Units = &[
    (1.0, "B"),
    ((1u64 << 10) as f64, "KiB"),
    ((1u64 << 20) as f64, "MiB"),
    ((1u64 << 30) as f64, "GiB"),
    ((1u64 << 40) as f64, "TiB"),
];

/// Saturates after 584 years.
pub fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// The largest of `units` in which `value` rounds to 1.00 or more.
pub fn unit_for<'a>(value: f64, units: &Units<'a>) -> (f64, &'a str) {
    *units.iter().rfind(|(size, _)| value.abs() / size >= 0.9995).unwrap_or(&units[0])
}

fn three_digits(value: f64, units: &Units) -> String {
    let (size, unit) = unit_for(value, units);
    let scaled = value / size;
    let is_whole = size == 1.0 && scaled.fract() == 0.0;
    let decimals = [9.995, 99.95].iter().filter(|&&edge| !is_whole && scaled.abs() < edge).count();
    format!("{scaled:.decimals$} {unit}")
}

pub fn time(nanos: f64) -> String {
    three_digits(nanos, TIME_UNITS)
}

pub fn duration(length: Duration) -> String {
    time(length.as_nanos() as f64)
}

/// A place in a run, to the millisecond, in a form that `--from` takes.
pub fn offset(nanos: u64) -> String {
    format!("{:.3} s", nanos as f64 / 1e9)
}

pub fn bytes(bytes: f64) -> String {
    three_digits(bytes, BYTE_UNITS)
}

pub fn count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

pub fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Only nothing reads as 0%, and only everything as 100%.
pub fn percent(fraction: f64) -> String {
    match fraction * 100.0 {
        0.0 => "0%".to_owned(),
        100.0 => "100%".to_owned(),
        0.0..0.05 => "<0.1%".to_owned(),
        99.95..100.0 => ">99.9%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

pub fn date(time: SystemTime) -> Option<String> {
    Some(jiff::Timestamp::try_from(time).ok()?.strftime("%F %T UTC").to_string())
}

pub fn dash_or<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map(show).unwrap_or_else(|| DASH.to_owned())
}

/// A user's name for something, made safe to show.
pub fn name(name: &str) -> String {
    clipped(name, NAME_CHARS)
}

/// `text` in at most `most` characters, with those escaped that would move a terminal's cursor or
/// reverse what follows. It loses its middle, since paths and messages differ at their ends.
pub fn clipped(text: &str, most: usize) -> String {
    let mut shown = Vec::new();
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    if shown.len() > most {
        shown.splice(most / 2..shown.len() - (most - 1) / 2, ['…']);
    }
    shown.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_keeps_three_digits_across_a_change_of_unit() {
        let shown = [0.0, 7.0, 7.25, 999_400.0, 999_600.0, 9_996_000.0, -1_500.0, 7.2e12].map(time);
        let expected =
            ["0 ns", "7 ns", "7.25 ns", "999 µs", "1.00 ms", "10.0 ms", "-1.50 µs", "7200 s"];
        assert_eq!(shown, expected);
    }

    #[test]
    fn a_share_is_never_rounded_to_all_or_nothing() {
        let shown = [0.0, 0.0001, 0.25, 0.9999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.1%", "25.0%", ">99.9%", "100%"]);
    }

    #[test]
    fn long_text_loses_its_middle_and_controls_are_escaped() {
        assert_eq!(clipped("abcdefghij", 6), "abc…ij");
        assert_eq!(clipped("größe\n\u{1b}\u{202e}'", 40), r"größe\n\u{1b}\u{202e}'");
    }
}
