//! A tiny mark-and-sweep collector whose statistics Prometheus can scrape.
//!
//! ```text
//! cargo run -p mark-stats-interop --example prometheus [ADDRESS]
//! ```

use std::convert::Infallible;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;
use std::{mem, thread};

use anyhow::{Context, Result};
use clap::Parser;
use mark_stats::export::MetricsExporter;
use mark_stats::{
    Burst, CpuGroup, CpuLoan, Cycle, CycleRecord, Phase, PhaseSpec, Recorder, RecorderBuilder,
};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder};

const OBJECTS: usize = 50_000;
const ROOTS: usize = 256;
/// Upper bounds in seconds. Buckets, unlike quantiles, can be added up over a fleet.
const BUCKETS: [f64; 9] = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0];
const EXPORT_INTERVAL: Duration = Duration::from_millis(100);
const IDLE_TIME: Duration = Duration::from_millis(50);

/// Collects garbage until it is stopped, and serves the statistics over HTTP.
#[derive(Parser)]
struct Options {
    /// Where to listen; port 0 picks a free one
    #[arg(default_value = "127.0.0.1:9464")]
    address: SocketAddr,
}

fn main() -> Result<Infallible> {
    let address: SocketAddr = serve(Options::parse().address)?;

    let mut builder: RecorderBuilder = Recorder::builder(1);
    let pause: Phase = builder.phase(PhaseSpec::pause("pause"));
    let mark: Phase = builder.phase(PhaseSpec::pause("mark").parallel().within(pause));
    let sweep: Phase = builder.phase(PhaseSpec::pause("sweep").within(pause));
    let recorder: Recorder = builder.queue(64).build()?;

    let mut exporter: MetricsExporter = MetricsExporter::new(&recorder, "example");
    let source: Recorder = recorder.clone();
    thread::spawn(move || {
        loop {
            source.take_queued().iter().for_each(|record: &CycleRecord| exporter.add_cycle(record));
            exporter.publish();
            thread::sleep(EXPORT_INTERVAL);
        }
    });
    println!("listening on http://{address}/metrics");

    let mut heap: Heap = Heap::new();
    loop {
        heap.fill();
        thread::sleep(IDLE_TIME);

        let mut cycle: Cycle = recorder.cycle();
        cycle.set_heap_before(heap.used_bytes());
        cycle.begin(pause)?;
        cycle.begin(mark)?;
        recorder.worker(0).scan(|burst: &mut Burst<'_>| heap.mark(burst));
        cycle.end(mark)?;
        cycle.begin(sweep)?;
        // A worker's CPU time counts as GC by itself. Other work on this thread has to say so.
        let loan: CpuLoan<'_> = recorder.cpu().lend(CpuGroup::GC_PARALLEL_WORKERS)?;
        heap.sweep();
        drop(loan);
        cycle.end(sweep)?;
        cycle.end(pause)?;
        cycle.set_heap_after(heap.used_bytes());
        cycle.finish()?;
    }
}

/// Installs the Prometheus backend, and returns where it listens.
fn serve(address: SocketAddr) -> Result<SocketAddr> {
    // The backend doesn't say which port it got, so port 0 is resolved first.
    let address: SocketAddr = TcpListener::bind(address)
        .and_then(|listener: TcpListener| listener.local_addr())
        .with_context(|| format!("can't listen on {address}"))?;
    PrometheusBuilder::new()
        .with_http_listener(address)
        .set_buckets_for_metric(Matcher::Prefix("markstats_".into()), &BUCKETS)?
        .install()?;
    Ok(address)
}

#[derive(Clone, Default)]
struct Object {
    next: Option<usize>,
    is_marked: bool,
}

/// Linked lists, each held by a root.
struct Heap {
    objects: Vec<Object>,
    free: Vec<usize>,
    roots: [Option<usize>; ROOTS],
}

impl Heap {
    fn new() -> Self {
        let objects: Vec<Object> = vec![Object::default(); OBJECTS];
        Self { objects, free: (0..OBJECTS).collect(), roots: [None; ROOTS] }
    }

    fn used_bytes(&self) -> u64 {
        ((OBJECTS - self.free.len()) * size_of::<Object>()) as u64
    }

    /// The mutator: grows lists until the heap is full, then lets go of about half of them.
    fn fill(&mut self) {
        while let Some(new) = self.free.pop() {
            self.objects[new].next = self.roots[fastrand::usize(..ROOTS)].replace(new);
        }
        self.roots
            .iter_mut()
            .filter(|_| fastrand::bool())
            .for_each(|root: &mut Option<usize>| *root = None);
    }

    fn mark(&mut self, burst: &mut Burst<'_>) {
        for mut next in self.roots {
            while let Some(object) = next.map(|index: usize| &mut self.objects[index]) {
                object.is_marked = true;
                burst.add_marked(1);
                burst.add_scanned(1, size_of::<Object>() as u64);
                next = object.next;
            }
        }
    }

    fn sweep(&mut self) {
        for (index, object) in self.objects.iter_mut().enumerate() {
            if !mem::take(&mut object.is_marked) {
                self.free.push(index);
            }
        }
    }
}
