//! Starting and stopping, threads, and the advice.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;

use mark_stats::{BuildError, CpuCounters, CpuGroup, CycleKind, Outputs, Recorder};

use crate::boundary::{Growing, guarded, write_text};
use crate::config::{Config, MARK_STATS_CONFIG_ALWAYS_ON};
use crate::handles::{self, Handle, with_session};
use crate::names::pick_or_any;
use crate::session::Session;
use crate::status::Status;
use crate::status::Status::*;
use crate::worker;

/// No CPU group.
pub const MARK_STATS_GROUP_NONE: u32 = 100;
/// The CPU group of workers in pauses. A joined worker is in it, or in the next, by itself.
pub const MARK_STATS_GROUP_GC_PARALLEL_WORKERS: u32 = 101;
/// The CPU group of concurrent marking.
pub const MARK_STATS_GROUP_GC_CONC_MARK: u32 = 102;
/// The CPU group of concurrent refinement of remembered sets.
pub const MARK_STATS_GROUP_GC_CONC_REFINE: u32 = 103;
/// The CPU group of the collector's other work.
pub const MARK_STATS_GROUP_GC_SERVICE: u32 = 104;
/// The CPU group of safepoint operations, which doesn't count as GC.
pub const MARK_STATS_GROUP_VM: u32 = 105;
/// The CPU group of string deduplication, which doesn't count as GC.
pub const MARK_STATS_GROUP_CONC_DEDUP: u32 = 106;

/// Starts a recorder, and the outputs that the variable MARK_STATS names. Not in a pause.
///
/// `*recorder` becomes null if there are none, or if the call fails. Then `message`, if it is not
/// null, says what is wrong with `config`. A mistake in the variable is no failure: it gets a line
/// on standard error. A forked child that goes on collecting gets outputs of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mark_stats_start(
    recorder: Option<&mut MaybeUninit<*mut Handle>>,
    config: *const Config,
    config_size: usize,
    message: *mut c_char,
    message_size: usize,
) -> Status {
    // SAFETY: the header's rule for pointers covers the buffer.
    let say = |text: &str| unsafe { write_text(message, message_size, &text) };
    guarded(|| {
        say("`recorder` or `config` is null, or `config_size` is too small");
        let recorder: &mut *mut Handle =
            recorder.ok_or(MarkStatsBadArgument)?.write(ptr::null_mut());
        // SAFETY: likewise the configuration.
        let config: Config = unsafe { Config::read(config, config_size) }?;
        // SAFETY: likewise what that points to.
        let session: Session = unsafe { start(&config) }.map_err(|error: String| {
            say(&error);
            MarkStatsBadConfig
        })?;
        if session.recorder.is_enabled() {
            worker::prepare_thread(&session);
            *recorder = handles::insert(session).inspect_err(|_| _ = say("too many recorders"))?;
        }
        say("");
        Ok(())
    })
}

/// # Safety
/// As [`Config::declare`].
unsafe fn start(config: &Config) -> Result<Session, String> {
    // SAFETY: the caller vouches for the lists.
    let (builder, names) = unsafe { config.declare() }?;
    // SAFETY: it is null or a C string.
    let own: Option<&CStr> =
        (!config.outputs.is_null()).then(|| unsafe { CStr::from_ptr(config.outputs) });
    let own: &str = own
        .map_or(Ok(""), CStr::to_str)
        .or(Err("`outputs` is not UTF-8; write other bytes as %XX"))?;
    let started: Result<(Recorder, Outputs), BuildError> = builder.start_from_env_or(own);
    let (mut recorder, outputs): (Recorder, Outputs) =
        started.map_err(|error: BuildError| error.to_string())?;
    if !recorder.is_enabled() && config.flags & MARK_STATS_CONFIG_ALWAYS_ON != 0 {
        recorder = builder.build().map_err(|error: BuildError| error.to_string())?;
    }
    Ok(Session::new(recorder, names, outputs))
}

/// Writes the remaining cycles, completes the outputs and frees the recorder. Not in a pause.
///
/// If any call failed, it says why on standard error. Without it, the outputs are completed when
/// the program exits.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_stop(recorder: *mut Handle) -> Status {
    if recorder.is_null() { MarkStatsOk } else { guarded(|| handles::remove(recorder)) }
}

/// Writes the remaining cycles and the run's closing line. Not in a pause.
///
/// Call it before `exec` or `_exit`, which run no handlers. If the program goes on, so does the run.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_prepare_exit(recorder: *mut Handle) -> Status {
    with_session(recorder, |session: &Session| {
        // A failure to write is on standard error already, and is no misuse.
        let _ = session.outputs().map(|outputs: Arc<Outputs>| outputs.prepare_exit());
        Ok(())
    })
}

/// Says, as the program ends, how many bytes it has allocated since its last cycle began, and how
/// many the heap can hold. They go into the stored run.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_set_final_heap(
    recorder: *mut Handle,
    allocated: u64,
    capacity: u64,
) -> Status {
    with_session(recorder, |session: &Session| {
        session.recorder.set_final_heap(allocated, capacity);
        Ok(())
    })
}

/// Call it on each thread that will join or have a group, when it starts. Not in a pause.
///
/// Otherwise the C library allocates once, at the thread's first use of a recorder. In a forked
/// child it also starts the thread that writes the outputs.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_prepare_thread(recorder: *mut Handle) -> Status {
    with_session(recorder, |session: &Session| {
        worker::prepare_thread(session);
        session.outputs().inspect(|outputs: &Arc<Outputs>| outputs.start_thread());
        Ok(())
    })
}

/// Bills the calling thread's CPU time to a `MARK_STATS_GROUP_`, until it sets another or ends.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_set_thread_group(recorder: *mut Handle, group: u32) -> Status {
    with_session(recorder, |session: &Session| {
        let cpu: &CpuCounters = session.recorder.cpu();
        let group: CpuGroup = match group {
            MARK_STATS_GROUP_NONE => {
                cpu.leave();
                return Ok(());
            }
            MARK_STATS_GROUP_GC_PARALLEL_WORKERS => CpuGroup::GC_PARALLEL_WORKERS,
            MARK_STATS_GROUP_GC_CONC_MARK => CpuGroup::GC_CONC_MARK,
            MARK_STATS_GROUP_GC_CONC_REFINE => CpuGroup::GC_CONC_REFINE,
            MARK_STATS_GROUP_GC_SERVICE => CpuGroup::GC_SERVICE,
            MARK_STATS_GROUP_VM => CpuGroup::VM,
            MARK_STATS_GROUP_CONC_DEDUP => CpuGroup::CONC_DEDUP,
            _ => return Err(MarkStatsBadArgument),
        };
        Ok(cpu.join(group)?)
    })
}

/// Sets `*workers` to how many to use in the next cycle of `kind`; `MARK_STATS_ANY` is the first.
///
/// `phase` is a parallel phase, or `MARK_STATS_ANY` for the whole cycle. If the recorder is off or
/// the call fails, `*workers` keeps its value, so set it to your own default first.
#[unsafe(no_mangle)]
pub extern "C" fn mark_stats_advise_workers(
    recorder: *mut Handle,
    kind: u32,
    phase: u32,
    workers: Option<&mut MaybeUninit<u32>>,
) -> Status {
    with_session(recorder, |Session { recorder, names, .. }| {
        let kind: CycleKind = pick_or_any(&names.kinds, kind)?.unwrap_or(names.kinds[0]);
        let advised: usize = match pick_or_any(&names.phases, phase)? {
            Some(phase) => recorder.advised_workers_for_phase(kind, phase),
            None => recorder.advised_workers_for_kind(kind),
        };
        workers.ok_or(MarkStatsBadArgument)?.write(advised as u32);
        Ok(())
    })
}
