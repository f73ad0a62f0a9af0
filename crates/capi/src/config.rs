//! What a collector declares.

use std::ffi::{CStr, c_char};
use std::mem::offset_of;
use std::slice;
use std::sync::Mutex;

use mark_stats::{PhaseSpec, Recorder, RecorderBuilder};

use crate::boundary::Growing;
use crate::session::Names;

/// In place of a kind or a phase, where a call allows it.
pub const MARK_STATS_ANY: u32 = u32::MAX;

/// A flag of a phase: workers join it and count in it, even if there is only one.
pub const MARK_STATS_PHASE_PARALLEL: u32 = 1;
/// A flag of a phase: it runs beside the mutators. Any other is a pause, or part of one.
pub const MARK_STATS_PHASE_CONCURRENT: u32 = 2;
/// A flag of a kind of cycle: it collects only the young generation.
pub const MARK_STATS_KIND_YOUNG: u32 = 4;
/// A flag of a configuration: record even with no output, for the advice or to read the figures.
pub const MARK_STATS_CONFIG_ALWAYS_ON: u32 = 8;

/// A kind of cycle, a phase, a cause or a counter. Its layout is fixed, as it stands in arrays.
#[repr(C)]
#[derive(Debug)]
pub struct Declaration {
    /// UTF-8, which is copied. A phase within an earlier one has a path, such as "pause/mark".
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
    /// 0, or `MARK_STATS_CONFIG_ALWAYS_ON`.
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
        if self.flags & !MARK_STATS_CONFIG_ALWAYS_ON != 0 {
            return Err("the configuration has a flag that is not for it".to_owned());
        }
        let phase_flags = MARK_STATS_PHASE_PARALLEL | MARK_STATS_PHASE_CONCURRENT;
        // SAFETY: the caller vouches for the lists.
        let [kinds, phases, causes, counters] = unsafe {
            [
                read_list("kinds", self.kinds, self.kind_count, MARK_STATS_KIND_YOUNG)?,
                read_list("phases", self.phases, self.phase_count, phase_flags)?,
                read_list("causes", self.causes, self.cause_count, 0)?,
                read_list("counters", self.counters, self.counter_count, 0)?,
            ]
        };

        let mut builder = Recorder::builder(self.workers as usize);
        let mut names = Names::default();
        for &(name, flags) in if kinds.is_empty() { &[("full", 0)][..] } else { &kinds } {
            names.kinds.push(if flags == 0 {
                builder.kind(name)
            } else {
                builder.young_kind(name)
            });
        }
        for (position, &(path, flags)) in phases.iter().enumerate() {
            let (parent, name) = path.rsplit_once('/').map_or((None, path), |(a, b)| (Some(a), b));
            let is_pause = flags & MARK_STATS_PHASE_CONCURRENT == 0;
            let mut spec =
                if is_pause { PhaseSpec::pause(name) } else { PhaseSpec::concurrent(name) };
            if flags & MARK_STATS_PHASE_PARALLEL != 0 {
                spec = spec.parallel();
            }
            if let Some(parent) = parent {
                let earlier = phases[..position].iter().position(|&(path, _)| path == parent);
                let missing = || format!("phase \"{path}\" must come after its parent");
                spec = spec.within(names.phases[earlier.ok_or_else(missing)?]);
            }
            names.phases.push(builder.phase(spec));
        }
        names.causes = causes.iter().map(|&(name, _)| intern(name)).collect();
        names.counters = counters.iter().map(|&(name, _)| builder.counter(name)).collect();
        names.counter_names = counters.iter().map(|&(name, _)| name.to_owned()).collect();
        Ok((builder, names))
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
        let state = if list.is_null() { "null" } else { "set" };
        return Err(format!("`{what}` is {state}, but its count is {count}"));
    }
    let read = |(index, &Declaration { name, flags }): (usize, &Declaration)| {
        // SAFETY: a name is null or a C string.
        let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
        match name.map(CStr::to_str) {
            None | Some(Ok("")) => Err("has no name"),
            Some(Err(_)) => Err("has a name that is not UTF-8"),
            Some(Ok(_)) if flags & !allowed_flags != 0 => Err("has a flag that is not for it"),
            Some(Ok(name)) => Ok((name, flags)),
        }
        .map_err(|fault| format!("{what}[{index}] {fault}"))
    };
    // SAFETY: the caller vouches for the list.
    unsafe { slice::from_raw_parts(list, count) }.iter().enumerate().map(read).collect()
}

/// Records borrow their causes for ever, so each text is kept once, however many recorders use it.
fn intern(cause: &str) -> &'static str {
    static CAUSES: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());
    // After a `fork` its holder may be gone.
    let Ok(mut causes) = CAUSES.try_lock() else { return cause.to_owned().leak() };
    causes.iter().copied().find(|&known| known == cause).unwrap_or_else(|| {
        let cause = &*cause.to_owned().leak();
        causes.push(cause);
        cause
    })
}
