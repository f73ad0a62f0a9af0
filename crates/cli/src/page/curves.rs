//! The charts of a run that are not over time: heap sizes, numbers of workers, and utilisation.

use mark_stats::ScalingRow;

use super::chart::{Axis, Chart, Ink, Point, Series, Style, Unit};
use crate::heap::{Model, Prediction};
use crate::report::scaling::crew;
use crate::run::{Run, Stops, WINDOWS};
use crate::units::{bytes, duration, offset, percent, plural, time};

/// Each curve has so many points, which is one for every few pixels.
const HEAP_SIZES: u32 = 60;
const CURVE_WINDOWS: u32 = 120;
/// The heap's curve goes on to this many times the advised size, to show what more would give.
const BEYOND_ADVICE: u64 = 2;

/// The run's length against the heap's size, as the model predicts it.
pub fn heap(run: &Run, advised: Prediction) -> Option<Chart> {
    let (model, whole): (Model<'_>, f64) = (run.model().ok()?, run.length() as f64);
    let limit: Option<u64> = run.heap.limit.filter(|&limit: &u64| limit >= advised.size);
    let largest: u64 = advised.size.saturating_mul(BEYOND_ADVICE).min(limit.unwrap_or(u64::MAX));
    let (least, most): (f64, f64) = (model.least_size() as f64, largest as f64);
    let point = |label: &str, it: Prediction| -> Point {
        let (size, length): (f64, f64) = (it.size as f64, (whole - it.saves).max(0.0));
        let (cycles, paused): (String, String) =
            (plural(it.cycles, "cycle"), time(it.pause as f64));
        let heap: String = format!("{label}a heap of {}", bytes(size));
        (size, length, format!("about {}\n{heap}\n{cycles}, paused for {paused}", time(length)))
    };
    let size = |step: u32| least + (most - least) * f64::from(step) / f64::from(HEAP_SIZES);
    let sizes = (1..=HEAP_SIZES).map(|step: u32| size(step) as u64);
    let mut sizes: Vec<u64> = sizes.chain([model.least_size()]).collect();
    sizes.retain(|&size: &u64| size != advised.size);
    let mut curve: Vec<Point> =
        sizes.into_iter().map(|it: u64| point("", model.predict(it))).collect();
    let then: Point = point("advised: ", advised);
    curve.push((then.0, then.1, String::new()));
    curve.sort_by(|a: &Point, b: &Point| a.0.total_cmp(&b.0));

    let cycles: String = plural(run.cycles.count, "cycle");
    let today: String = format!("{}\ntoday: a peak of {}\n{cycles}", time(whole), bytes(least));
    let highest: f64 = curve.iter().map(|point: &Point| point.1).fold(whole, f64::max);
    let note = |label: &str, x: f64, y: f64| (x, y, format!("{label}: {}, {}", bytes(x), time(y)));
    Some(Chart {
        title: "Length of the run, by the heap's size".to_owned(),
        x: Axis::new(Unit::Bytes, [0.0, most]),
        y: Axis::up_to(Unit::Time, highest),
        notes: vec![note("today", least, whole), note("advised", then.0, then.1)],
        series: vec![
            Series::new("predicted", Ink::Blue, Style::Line, curve),
            Series::new("today", Ink::Red, Style::Dots, vec![(least, whole, today)]),
            Series::new("advised", Ink::Green, Style::Dots, vec![then]),
        ],
    })
}

/// Takes at least two rows, in rising order of workers.
pub fn scaling(rows: &[ScalingRow<'_>], advised: usize) -> Chart {
    let point = |row: &ScalingRow<'_>| -> Point {
        let (speedup, pause): (f64, String) = (row.speedup(), duration(row.pause()));
        let words: String = format!("{speedup:.2}×\nwith {}\nmean pause {pause}", crew(row));
        (row.workers() as f64, speedup, words)
    };
    let points: Vec<Point> = rows.iter().map(point).collect();
    let (fewest, most): (f64, f64) = (points[0].0, points[points.len() - 1].0);
    let highest: f64 = points.iter().map(|point: &Point| point.1).fold(0.0, f64::max);
    let chosen = points.iter().filter(|point: &&Point| point.0 == advised as f64);
    let bare = |x: f64, y: f64| -> Point { (x, y, String::new()) };
    let perfect: Vec<Point> = vec![bare(fewest, 1.0), bare(most, most / fewest)];
    let line: Vec<Point> = points.iter().map(|point: &Point| bare(point.0, point.1)).collect();
    Chart {
        title: format!("Speedup over {}", crew(&rows[0])),
        x: Axis::new(Unit::Count, [fewest - 0.25, most + 0.25]).labelled("workers"),
        // The line of perfect speedup may leave by the top, or it would flatten a poor one.
        y: Axis::up_to(Unit::Ratio, (most / fewest).min(2.0 * highest).max(highest)),
        notes: chosen.map(|point: &Point| (point.0, point.1, "advised".to_owned())).collect(),
        series: vec![
            Series::new("perfect", Ink::Grey, Style::Dashes, perfect),
            Series::new("measured", Ink::Blue, Style::Line, line),
            Series::new("measured", Ink::Blue, Style::Dots, points),
        ],
    }
}

pub fn utilisation(run: &Run) -> Option<Chart> {
    let stops: &Stops = run.stops.as_ref().ok()?;
    let (longest, whole): (u64, u64) = (stops.longest()?, run.length());
    // The curve is 0 up to the longest pause, so a little of that is enough.
    let shortest: u64 = (longest / 10).max(1);
    let growth: f64 = (whole as f64 / shortest as f64).powf(1.0 / f64::from(CURVE_WINDOWS));
    let tried = (0..CURVE_WINDOWS).map(|step: u32| shortest as f64 * growth.powi(step as i32));
    let named =
        WINDOWS.map(|(_, window): (_, u64)| window).into_iter().filter(|&it: &u64| it >= shortest);
    let mut windows: Vec<u64> = tried.map(|it: f64| it as u64).chain(named).collect();
    windows.extend([longest, whole]);
    windows.sort_unstable();
    windows.dedup();

    let point = |window: u64| -> Option<Point> {
        let (share, start): (f64, u64) = stops.worst_window(window)?;
        let (length, start): (String, String) = (time(window as f64), offset(start));
        let words: String =
            format!("{}\nof the worst {length}\nwhich began at {start}", percent(share));
        Some((window as f64, share * 100.0, words))
    };
    let x: Axis = Axis::new(Unit::Time, [shortest as f64, whole.max(shortest + 1) as f64]);
    let curve: Vec<Point> = windows.into_iter().filter_map(point).collect();
    Some(Chart {
        title: "Least share of a window left to the program".to_owned(),
        x: Axis { is_log: true, ..x.labelled("length of the window") },
        y: Axis::new(Unit::Percent, [0.0, 100.0]),
        notes: Vec::new(),
        series: vec![Series::new("utilisation", Ink::Blue, Style::Area, curve)],
    })
}
