//! Numbers and names as a person reads them.
//!
//! The types display without allocating. The functions give the same text, for a table's cells.

use std::fmt::{self, Display};
use std::time::Duration;

/// A value, or a dash for one that was not measured.
pub(super) fn or_dash<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), show)
}

/// A figure as the reports show it to people. The exact text may change.
///
/// ```
/// use mark_stats::Readable;
///
/// assert_eq!(Readable::Nanos(2.5e6).to_string(), "2.50 ms");
/// assert_eq!(Readable::Bytes(1536.0).to_string(), "1.50 KiB");
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Readable {
    /// A time, which may be below 0, to three digits.
    Nanos(f64),
    /// A size, to three digits.
    Bytes(f64),
    /// A count, with commas.
    Count(u64),
    /// A part of 1, as a percentage. Only nothing reads as 0, and only everything as 100.
    Fraction(f64),
}

impl Display for Readable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NANOS_IN_AN_HOUR: f64 = 3.6e12;
        match *self {
            Self::Nanos(nanos @ NANOS_IN_AN_HOUR..) => {
                write!(f, "{:.1} h", nanos / NANOS_IN_AN_HOUR)
            }
            Self::Nanos(value) => {
                Scaled { value, step: 1000.0, units: &["ns", "µs", "ms", "s"] }.fmt(f)
            }
            Self::Bytes(value) => Scaled {
                value,
                step: 1024.0,
                units: &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"],
            }
            .fmt(f),
            Self::Count(count @ ..1000) => write!(f, "{count}"),
            Self::Count(count @ ..100_000_000_000) => {
                write!(f, "{},{:03}", Self::Count(count / 1000), count % 1000)
            }
            // More digits would crowd a table.
            Self::Count(count) => write!(f, "{count:.3e}"),
            Self::Fraction(f64::MIN_POSITIVE..0.0005) => f.write_str("<0.1%"),
            Self::Fraction(0.9995..1.0) => f.write_str(">99.9%"),
            Self::Fraction(fraction) => write!(f, "{:.1}%", fraction * 100.0),
        }
    }
}

/// Three digits of a value, in the first of the units that keeps it under 1000. Each is the step
/// times the one before.
struct Scaled {
    value: f64,
    step: f64,
    units: &'static [&'static str],
}

impl Display for Scaled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut value, mut unit): (f64, usize) = (self.value, 0);
        while value.abs() >= 999.5 && unit + 1 < self.units.len() {
            value /= self.step;
            unit += 1;
        }
        let decimals: usize = match value.abs() {
            _ if unit == 0 => 0,
            ..9.995 => 2,
            ..99.95 => 1,
            _ => 0,
        };
        write!(f, "{value:.decimals$} {}", self.units[unit])
    }
}

pub(super) fn time(time: Duration) -> String {
    Readable::Nanos(time.as_nanos() as f64).to_string()
}

pub(super) fn bytes(bytes: u64) -> String {
    Readable::Bytes(bytes as f64).to_string()
}

pub(super) fn byte_rate(per_second: f64) -> String {
    format!("{}/s", Readable::Bytes(per_second))
}

pub(super) fn count(count: u64) -> String {
    Readable::Count(count).to_string()
}

pub(super) struct Plural<'a>(pub(super) u64, pub(super) &'a str);

impl Display for Plural<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(number, noun) = *self;
        write!(f, "{} {noun}{}", Readable::Count(number), if number == 1 { "" } else { "s" })
    }
}

pub(super) fn plural(number: u64, noun: &str) -> String {
    Plural(number, noun).to_string()
}

pub(super) fn percent(fraction: f64) -> String {
    Readable::Fraction(fraction).to_string()
}

/// A user's text with whatever a terminal would act on, or not show, escaped.
pub(super) struct Text<'a>(pub(super) &'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.split_inclusive(['"', '\'']).try_for_each(|piece: &str| {
            let (body, quote): (&str, &str) =
                piece.split_at(piece.trim_end_matches(['"', '\'']).len());
            write!(f, "{}{quote}", body.escape_debug())
        })
    }
}

pub(super) fn text(text: &str) -> String {
    Text(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_three_digits_on_either_side_of_each_step() {
        let shown = [
            0,
            999,
            1_000,
            9_994,
            9_996,
            99_960,
            999_499,
            999_500,
            3_599_000_000_000,
            5_400_000_000_000,
        ]
        .map(|nanos| time(Duration::from_nanos(nanos)));
        let expected = [
            "0 ns", "999 ns", "1.00 µs", "9.99 µs", "10.0 µs", "100 µs", "999 µs", "1.00 ms",
            "3599 s", "1.5 h",
        ];
        assert_eq!(shown, expected);
    }

    #[test]
    fn bytes_step_by_1024() {
        assert_eq!(
            [999, 1536, 3 << 20, u64::MAX].map(bytes),
            ["999 B", "1.50 KiB", "3.00 MiB", "16.0 EiB"]
        );
    }

    #[test]
    fn a_count_is_exact_until_it_would_crowd_a_table() {
        let shown = [999, 1000, 1_002_003, 99_999_999_999, u64::MAX].map(count);
        assert_eq!(shown, ["999", "1,000", "1,002,003", "99,999,999,999", "1.845e19"]);
    }

    #[test]
    fn text_keeps_quotes_and_letters_and_escapes_controls() {
        assert_eq!(text("a\"b'größe\\\n\u{1b}[0m"), r#"a"b'größe\\\n\u{1b}[0m"#);
    }
}
