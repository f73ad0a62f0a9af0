//! What the collections leave behind: how much, whether it grows, and whether it is live.

use super::{Collection, History};

/// What stays is growing if its least in the last third of the run is this many times its least in
/// the middle third. Steady programs give 0.94 to 1.00, and a leak from nothing gives 2.
const GROWTH: f64 = 1.2;
/// It must also have risen by this ratio within the last third, or it has levelled off.
const STILL_RISING: f64 = 1.05;
/// A heap is fragmented from this many bytes in use for each live one. Lazy sweeping alone gives 2.
const FRAGMENTED: f64 = 4.0;
/// Fewer bytes than this are not worth a finding.
const NOTABLE_BYTES: f64 = (4 << 20) as f64;
const LEAST_COLLECTIONS: usize = 4;

/// Bytes that stayed through a collection.
#[derive(Clone, Copy)]
struct Point {
    /// The collection's place in the run: the bytes filled so far.
    position: f64,
    bytes: f64,
}

/// The live bytes where every collection gave them. Otherwise what each kept: what was in use at
/// the next one, less what came in between. A lazy sweep has done its work by then.
fn points(history: &History) -> Vec<Point> {
    // A runtime may drop everything and collect as it shuts down.
    let all: &[Collection] = match &history.collections[..] {
        [rest @ .., last] if last.has_fixed_cause => rest,
        all => all,
    };
    let has_live: bool = all.iter().all(|it: &Collection| it.live.is_some());
    let is_lazy: bool = all
        .windows(2)
        .any(|pair: &[Collection]| pair[1].before - pair[1].filled < 0.9 * pair[0].after);
    let mut position: f64 = 0.0;
    let point = |(index, it): (usize, &Collection)| {
        position += it.filled;
        let kept: Option<f64> = match all.get(index + 1) {
            Some(next) => Some((next.before - next.filled).clamp(0.0, it.after)),
            None => Some(it.after).filter(|_| !is_lazy),
        };
        Some(Point { position, bytes: if has_live { it.live? } else { kept.or(it.live)? } })
    };
    all.iter().enumerate().filter_map(point).collect()
}

/// The bytes that stayed a third of the way through the run, and at its end, if they keep rising.
pub fn growth(history: &History) -> Option<(f64, f64)> {
    let points: Vec<Point> = points(history);
    let last: Point = *points.last().filter(|_| points.len() >= LEAST_COLLECTIONS)?;
    let least =
        |from: f64, to: f64| least_between(&points, from * last.position, to * last.position);
    let [middle, late, latest]: [f64; 3] =
        [least(1.0 / 3.0, 2.0 / 3.0)?, least(2.0 / 3.0, 1.0)?, least(5.0 / 6.0, 1.0)?];
    let is_growing: bool = late >= GROWTH * middle && latest >= STILL_RISING * late;
    (is_growing && last.bytes - middle >= NOTABLE_BYTES).then_some((middle, last.bytes))
}

/// The least of the points in a stretch, and of the line through them where the stretch begins.
fn least_between(points: &[Point], from: f64, to: f64) -> Option<f64> {
    let first: usize = points.partition_point(|point: &Point| point.position < from);
    let at_start: Option<f64> =
        first.checked_sub(1).zip(points.get(first)).map(|(index, next): (usize, &Point)| {
            let last: Point = points[index];
            let part: f64 = (from - last.position) / (next.position - last.position);
            last.bytes + (next.bytes - last.bytes) * part
        });
    let within = points[first..].iter().take_while(|point: &&Point| point.position <= to);
    within.map(|point: &Point| point.bytes).chain(at_start).reduce(f64::min)
}

/// The bytes in use and live after the last collection that counted both, if they are far apart
/// and the heap has not been given back since.
pub fn fragmentation(history: &History) -> Option<(f64, f64)> {
    let (used, live): (f64, f64) =
        history.collections.iter().rev().find_map(|it: &Collection| Some((it.after, it.live?)))?;
    let has_lasted: bool = history.collections.last()?.after >= used / 2.0;
    (has_lasted && used >= FRAGMENTED * live && used - live >= NOTABLE_BYTES)
        .then_some((used, live))
}
