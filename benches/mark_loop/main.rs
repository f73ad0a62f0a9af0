//! What each way of counting costs a mark loop, and what merging the counts costs.
//!
//! ```text
//! cargo bench -p mark-stats-benches --bench mark_loop [-- [--seconds N] [FILTER]...]
//! ```
//!
//! The contenders take turns. Criterion samples one benchmark after another, so a machine that
//! drifts by 2% would hide the differences.

#[path = "../marking/mod.rs"]
mod marking;
mod merge;
mod ratios;
#[path = "../support/rounds.rs"]
mod rounds;

use std::time::Duration;

use clap::Parser;

use marking::{Deque, Heap, Job, Stack};
use ratios::compare;

const THREADS: [usize; 2] = [1, 2];
/// Objects in one burst.
const BURSTS: [usize; 4] = [1, 16, 256, 4096];
/// In 192 KiB, which stays in the cache.
const FOREST_OBJECTS: usize = 1 << 14;
/// Marks of the forest in one timed run: enough to last about a millisecond.
const PASSES: usize = 4;
/// In 20 MiB, which doesn't.
const GRAPH_OBJECTS: u32 = 1 << 20;

#[derive(Parser)]
struct Options {
    /// Runs only the cases whose names hold one of these, such as `stack/burst-256` or `merge`
    filters: Vec<String>,
    /// How long to spend on each case
    #[arg(long, default_value_t = 10)]
    seconds: u64,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let Options { filters, seconds, .. } = Options::parse();
    let budget: Duration = Duration::from_secs(seconds);
    let case = |name: String, run: &dyn Fn(&str)| {
        if filters.is_empty() || filters.iter().any(|filter: &String| name.contains(filter)) {
            run(&name);
        }
    };

    println!(
        "Times against three locals: the median over placements, and then over rounds, with its"
    );
    println!("95% interval. In brackets are the fastest placement and the slowest.");
    for threads in THREADS {
        for burst in BURSTS {
            let heap: Heap = Heap::forest(FOREST_OBJECTS / burst, burst);
            case(format!("deque/burst-{burst}/threads-{threads}"), &|name: &str| {
                compare(name, &Job::<Deque>::new(&heap, threads, PASSES), budget);
            });
            case(format!("stack/burst-{burst}/threads-{threads}"), &|name: &str| {
                compare(name, &Job::<Stack>::new(&heap, threads, PASSES), budget);
            });
        }
        case(format!("graph/threads-{threads}"), &|name: &str| {
            compare(
                name,
                &Job::<Stack>::new(&Heap::random_graph(GRAPH_OBJECTS), threads, 1),
                budget,
            );
        });
    }
    case("merge".into(), &|_| merge::compare(budget));
}
