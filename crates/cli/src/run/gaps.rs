//! The warnings about what the input lacks. The library words those about the recorder.

use std::ops::Range;

use crate::input::{Coverage, End, Facts, PauseTotals};
use crate::units::{count, offset, plural, time};

pub fn warnings(facts: &Facts, stretch: &Range<u64>) -> Vec<String> {
    let coverage: &Coverage = &facts.coverage;
    let mut warnings: Vec<String> = facts.warnings.clone();
    if facts.header.is_some() && coverage.end.is_none() && warnings.is_empty() {
        warnings.push("there is no closing line, so later cycles may be missing".to_owned());
    }
    if coverage.skipped() > 0 && stretch.start == coverage.span().start {
        let whole: Option<PauseTotals> = coverage.end.and_then(|end: End| end.finished);
        let whole: Option<String> = whole.map(|totals: PauseTotals| {
            let [paused, longest]: [String; 2] =
                [totals.pause_ns, totals.longest_pause_ns].map(|it: u64| time(it as f64));
            let cycles: String = plural(totals.cycles, "cycle");
            format!(
                "; the whole run had {cycles}, paused for {paused} and at most {longest} at once"
            )
        });
        warnings.push(format!(
            "the input begins with cycle {}, so the figures leave out the first {}{}",
            count(coverage.numbers().map_or(0, |(first, _)| first)),
            offset(stretch.start),
            whole.unwrap_or_default()
        ));
    }
    let counted: [(u64, &str, &str); 2] = [
        (coverage.missing_in(stretch), "cycle", "missing: lost, abandoned, or in another file"),
        (
            coverage.lost_in(stretch, None).cycles,
            "cycle",
            "without a record, and so only in the counts, the total pause and the longest pause",
        ),
    ];
    let counted = counted.into_iter().filter(|&(number, ..)| number > 0);
    warnings.extend(
        counted.map(|(number, noun, rest): (u64, &str, &str)| plural(number, noun) + " " + rest),
    );
    warnings
}
