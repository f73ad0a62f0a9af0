//! A module whose only imports are its own: a clock, and a way to print. `host.mjs` runs it.

use mark_stats::{Clock, Cycle, Recorder, RecorderBuilder, Stamp, TickRate};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn now_ns() -> u64;
    safe fn print(text: *const u8, length: usize);
}

struct HostClock;

impl Clock for HostClock {
    fn now(&self) -> Stamp {
        Stamp::from_raw(now_ns())
    }

    fn rate(&self) -> TickRate {
        TickRate::NANOSECONDS
    }
}

/// Records one cycle that scans `objects` objects, and prints its line.
#[unsafe(no_mangle)]
pub extern "C" fn collect(objects: u32, has_clock: bool) {
    let mut builder: RecorderBuilder = Recorder::builder(1);
    if has_clock {
        builder.clock(HostClock);
    }
    let recorder: Recorder = builder.build().unwrap();
    let cycle: Cycle = recorder.begin_cycle().unwrap();
    recorder.join(0).unwrap().scan(|burst| (0..objects).for_each(|_| burst.add_scanned(1, 32)));
    let line: String = cycle.finish().unwrap().line().to_string();
    print(line.as_ptr(), line.len());
}
