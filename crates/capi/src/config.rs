//! What a collector declares.

use std::ffi::{CStr, c_char};
use std::mem::offset_of;
use std::slice;
use std::sync::Mutex;

use mark_stats::{BuildError, CpuCounters, Idle, Phase, PhaseSpec, Recorder, RecorderBuilder};

use crate::boundary::Growing;
use crate::names::Names;

/// A flag of a phase: workers join it and count in it, even if there is only one.
pub const MARK_STATS_PHASE_PARALLEL: u32 = 1;
/// A flag of a phase: it runs beside the mutators. Any other is a pause, or part of one.
pub const MARK_STATS_PHASE_CONCURRENT: u32 = 2;
/// A flag of a kind of cycle: it collects only the young generation.
pub const MARK_STATS_KIND_YOUNG: u32 = 4;
/// A flag of a configuration: record even with no output, for the advice or to read the figures.
pub const MARK_STATS_CONFIG_ALWAYS_ON: u32 = 8;
/// A flag of a configuration: workers don't time their waits, and sleep when they have no work.
pub const MARK_STATS_CONFIG_IDLE_SLEEP: u32 = 16;
/// A flag of a configuration: workers leave the phase when they have no work, and join it again.
pub const MARK_STATS_CONFIG_IDLE_LEAVE: u32 = 32;
/// A flag of a configuration: don't ask Linux why workers had no CPU. That saves a few microseconds
/// at each join and leave, but too few cores can then read as too little work.
pub const MARK_STATS_CONFIG_NO_SCHEDULER_EVIDENCE: u32 = 64;

const IDLE_FLAGS: u32 = MARK_STATS_CONFIG_IDLE_SLEEP | MARK_STATS_CONFIG_IDLE_LEAVE;
const CONFIG_FLAGS: u32 =
    MARK_STATS_CONFIG_ALWAYS_ON | IDLE_FLAGS | MARK_STATS_CONFIG_NO_SCHEDULER_EVIDENCE;

/// A kind of cycle, a phase, a part, a cause or a counter. Its layout is fixed, as it stands in arrays.
#[repr(C)]
#[derive(Debug)]
pub struct Declaration {
    /// UTF-8, which is copied. A part, or a phase within an earlier one, has a path, such as "pause/mark".
    pub name: *const c_char,
    /// 0, or flags.
    pub flags: u32,
}

/// What a recorder records. Every field but `workers` may be left zero.
#[repr(C)]
#[derive(Debug)]
pub struct Config {
    /// The most GC threads in one phase, from 1 to 4096.
    pub workers: u32,
    /// 0, or `MARK_STATS_CONFIG_` flags.
    pub flags: u32,
    /// The outputs if the variable MARK_STATS is not set, such as "run=gc.jsonl,summary".
    pub outputs: *const c_char,
    /// Up to 8. With none there is one, "full".
    pub kinds: *const Declaration,
    /// How many `kinds`.
    pub kind_count: usize,
    /// Up to 128. With none, each cycle is one parallel pause, "mark".
    pub phases: *const Declaration,
    /// How many `phases`.
    pub phase_count: usize,
    /// Up to 1024.
    pub causes: *const Declaration,
    /// How many `causes`.
    pub cause_count: usize,
    /// Up to 16.
    pub counters: *const Declaration,
    /// How many `counters`.
    pub counter_count: usize,
    /// What each worker times for itself within a parallel phase, such as "pause/mark/stacks".
    pub parts: *const Declaration,
    /// How many `parts`. With the phases, they are at most 128.
    pub part_count: usize,
    /// Cycles that can be open at once, up to 8; by default 2.
    pub max_open_cycles: usize,
    /// Runs of phases that a record lists with their times, up to 2^20; by default 1024.
    pub max_listed_runs: usize,
    /// Threads whose CPU time can be measured at once; by default the workers and 256 more.
    pub max_threads: usize,
    /// Records that can wait to be written, up to 4096; by default as many as fit into 8 MiB.
    pub queued_records: usize,
    /// Bursts and waits that a timeline shows of a worker in each run of a phase, up to 2^20.
    pub spans_per_worker: usize,
}

// SAFETY: it holds only integers and raw pointers.
unsafe impl Growing for Config {
    const FIRST_SIZE: usize = offset_of!(Self, counter_count) + size_of::<usize>();
}

/// More than any list needs. A count above it is taken for a mistake, and the list isn't read.
const MAX_DECLARATIONS: usize = 1024;

impl Config {
    /// An error is a message for the programmer.
    ///
    /// # Safety
    /// Each pointer is null, or valid for its count.
    #[allow(clippy::multiple_unsafe_ops_per_block, reason = "one argument serves them all")]
    pub(crate) unsafe fn declare(&self) -> Result<(RecorderBuilder, Names), String> {
        if self.flags & !CONFIG_FLAGS != 0 {
            return Err(
                "the configuration has a flag that is not a MARK_STATS_CONFIG_ flag".to_owned()
            );
        }
        let phase_flags: u32 = MARK_STATS_PHASE_PARALLEL | MARK_STATS_PHASE_CONCURRENT;
        // SAFETY: the caller vouches for the lists.
        let [kinds, phases, parts, causes, counters]: [Vec<(&str, u32)>; 5] = unsafe {
            [
                read_list("kinds", self.kinds, self.kind_count, MARK_STATS_KIND_YOUNG)?,
                read_list("phases", self.phases, self.phase_count, phase_flags)?,
                read_list("parts", self.parts, self.part_count, 0)?,
                read_list("causes", self.causes, self.cause_count, 0)?,
                read_list("counters", self.counters, self.counter_count, 0)?,
            ]
        };

        let mut builder: RecorderBuilder = self.sized_builder()?;
        let mut names: Names = Names::default();
        for &(name, flags) in if kinds.is_empty() { &[("full", 0)][..] } else { &kinds } {
            names.kinds.push(if flags == 0 {
                builder.kind(name)
            } else {
                builder.young_kind(name)
            });
        }
        for (position, &(path, flags)) in phases.iter().enumerate() {
            let (parent, name): (Option<&str>, &str) =
                path.rsplit_once('/').map_or((None, path), |(a, b): (&str, &str)| (Some(a), b));
            let is_pause: bool = flags & MARK_STATS_PHASE_CONCURRENT == 0;
            let mut spec: PhaseSpec =
                if is_pause { PhaseSpec::pause(name) } else { PhaseSpec::concurrent(name) };
            if flags & MARK_STATS_PHASE_PARALLEL != 0 {
                spec = spec.parallel();
            }
            if let Some(parent) = parent {
                let earlier: Option<usize> =
                    phases[..position].iter().position(|&(path, _): &(&str, _)| path == parent);
                let missing = || format!("phase \"{path}\" must come after its parent");
                spec = spec.within(names.phases[earlier.ok_or_else(missing)?]);
            }
            names.phases.push(builder.phase(spec));
        }
        for &(path, _) in &parts {
            let in_phase = |(parent, name): (&str, &str)| {
                let position: usize =
                    phases.iter().position(|&(path, _): &(&str, _)| path == parent)?;
                Some((names.phases[position], name.to_owned()))
            };
            let missing = || format!("part \"{path}\" must begin with the path of a phase");
            let (phase, name): (Phase, String) =
                path.rsplit_once('/').and_then(in_phase).ok_or_else(missing)?;
            names.parts.push(builder.part(phase, name));
        }
        names.causes = causes.iter().map(|&(name, _): &(&str, _)| intern(name)).collect();
        names.counters =
            counters.iter().map(|&(name, _): &(&str, _)| builder.counter(name)).collect();
        names.counter_names =
            counters.iter().map(|&(name, _): &(&str, _)| name.to_owned()).collect();
        Ok((builder, names))
    }

    /// A builder with the flags and the limits. A limit of 0 keeps its default.
    fn sized_builder(&self) -> Result<RecorderBuilder, String> {
        let mut builder: RecorderBuilder = Recorder::builder(self.workers as usize);
        match self.flags & IDLE_FLAGS {
            0 => &mut builder,
            MARK_STATS_CONFIG_IDLE_SLEEP => builder.idle_workers(Idle::Sleep),
            MARK_STATS_CONFIG_IDLE_LEAVE => builder.idle_workers(Idle::Leave),
            _ => return Err("idle workers can't both sleep and leave".to_owned()),
        }
        .scheduler_evidence(self.flags & MARK_STATS_CONFIG_NO_SCHEDULER_EVIDENCE == 0)
        .queue(self.queued_records)
        .spans_per_worker(self.spans_per_worker);
        if self.max_open_cycles > 0 {
            builder.max_open_cycles(self.max_open_cycles);
        }
        if self.max_listed_runs > 0 {
            builder.max_listed_runs(self.max_listed_runs);
        }
        if self.max_threads > 0 {
            let cpu: Result<CpuCounters, BuildError> =
                CpuCounters::builder().max_threads(self.max_threads).build();
            builder.cpu(cpu.map_err(|error: BuildError| error.to_string())?);
        }
        Ok(builder)
    }
}

/// # Safety
/// `list` is null, or points to `count` declarations that stay as they are for `'a`.
unsafe fn read_list<'a>(
    what: &str,
    list: *const Declaration,
    count: usize,
    allowed_flags: u32,
) -> Result<Vec<(&'a str, u32)>, String> {
    if list.is_null() && count == 0 {
        return Ok(Vec::new());
    }
    if list.is_null() || !(1..=MAX_DECLARATIONS).contains(&count) {
        let state: &str = if list.is_null() { "null" } else { "set" };
        return Err(format!("`{what}` is {state}, but its count is {count}"));
    }
    let read = |(index, &Declaration { name, flags }): (usize, &Declaration)| {
        // SAFETY: a name is null or a C string.
        let name: Option<&CStr> = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
        match name.map(CStr::to_str) {
            None | Some(Ok("")) => Err("has no name"),
            Some(Err(_)) => Err("has a name that is not UTF-8"),
            Some(Ok(_)) if flags & !allowed_flags != 0 => {
                Err("has a flag that doesn't apply to that list")
            }
            Some(Ok(name)) => Ok((name, flags)),
        }
        .map_err(|fault: &str| format!("{what}[{index}] {fault}"))
    };
    // SAFETY: the caller vouches for the list.
    unsafe { slice::from_raw_parts(list, count) }.iter().enumerate().map(read).collect()
}

/// Records borrow their causes for ever, so each text is kept once, however many recorders use it.
fn intern(cause: &str) -> &'static str {
    static CAUSES: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());
    // After a `fork` its holder may be gone.
    let Ok(mut causes) = CAUSES.try_lock() else { return cause.to_owned().leak() };
    causes.iter().copied().find(|&known: &&str| known == cause).unwrap_or_else(|| {
        let cause: &str = cause.to_owned().leak();
        causes.push(cause);
        cause
    })
}
