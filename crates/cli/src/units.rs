//! Numbers and names for people to read.

use std::time::{Duration, SystemTime};

use mark_stats::Readable;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// What stands for a figure that was not measured.
pub const DASH: &str = "-";

/// Enough to tell names apart, and little enough that no name can crowd out a table.
const NAME_CHARS: usize = 40;

/// Saturates after 584 years.
pub fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

pub fn time(nanos: f64) -> String {
    Readable::Nanos(nanos).to_string()
}

pub fn duration(length: Duration) -> String {
    time(length.as_nanos() as f64)
}

/// A place in a run, to the millisecond, in a form that `--from` takes.
pub fn offset(nanos: u64) -> String {
    format!("{:.3} s", nanos as f64 / 1e9)
}

pub fn bytes(bytes: f64) -> String {
    Readable::Bytes(bytes).to_string()
}

pub fn count(count: u64) -> String {
    Readable::Count(count).to_string()
}

pub fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn percent(fraction: f64) -> String {
    Readable::Fraction(fraction).to_string()
}

/// A value for a `key=value` pair. What plain paths are made of stays as it is.
pub fn encoded(text: &str) -> String {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(text, ENCODED).to_string()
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
    let mut shown: Vec<char> = Vec::new();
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
    fn long_text_loses_its_middle_and_controls_are_escaped() {
        assert_eq!(clipped("abcdefghij", 6), "abc…ij");
        assert_eq!(clipped("größe\n\u{1b}\u{202e}'", 40), r"größe\n\u{1b}\u{202e}'");
    }
}
