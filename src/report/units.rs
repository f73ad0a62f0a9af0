//! Numbers and names as a person reads them.

use std::time::Duration;

/// A value, or a dash for one that was not measured.
pub(super) fn or_dash<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "-".to_owned(), show)
}

/// Three digits of `value`, in the first of `units` that keeps it under 1000. Each is `step` times
/// the one before.
fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = match value {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {}", units[unit])
}

pub(super) fn time(time: Duration) -> String {
    match time.as_secs() {
        ..3600 => scaled(time.as_nanos() as f64, 1000.0, &["ns", "µs", "ms", "s"]),
        _ => format!("{:.1} h", time.as_secs_f64() / 3600.0),
    }
}

const BYTE_UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

pub(super) fn bytes(bytes: u64) -> String {
    scaled(bytes as f64, 1024.0, &BYTE_UNITS)
}

pub(super) fn byte_rate(per_second: f64) -> String {
    scaled(per_second, 1024.0, &BYTE_UNITS) + "/s"
}

/// Exact, with commas, up to where that would crowd a table.
pub(super) fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..100_000_000_000 => format!("{},{:03}", self::count(count / 1000), count % 1000),
        _ => format!("{count:.3e}"),
    }
}

pub(super) fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub(super) fn percent(fraction: f64) -> String {
    format!("{:.1}%", fraction * 100.0)
}

/// A user's text with whatever a terminal would act on, or not show, escaped.
pub(super) fn text(text: &str) -> String {
    let between_quotes = |piece: &str| {
        let (body, quote) = piece.split_at(piece.trim_end_matches(['"', '\'']).len());
        format!("{}{quote}", body.escape_debug())
    };
    text.split_inclusive(['"', '\'']).map(between_quotes).collect()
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
