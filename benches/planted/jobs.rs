//! What each worker does in a cycle. An "object" is a few nanoseconds of arithmetic.

use std::fs::File;
use std::hint::{black_box, spin_loop};
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Barrier, Condvar, Mutex, MutexGuard, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use crossbeam_utils::CachePadded;
use mark_stats::{Burst, CpuGroup, Recorder, Slot, Worker};
use memmap2::{Advice, Mmap, MmapMut, MmapOptions};

pub type Job = fn(&Recorder, usize, &Round);

/// Work is handed out in this many pieces, so that a slower core leaves nobody waiting.
const PIECES: usize = 128;
const PAGE: usize = 4096;
/// Enough for a pause of 100 ms on a disk that reads a page in 10 µs.
const FILE_PAGES: usize = 16_384;

/// The memory that a cycle's scan touches, at one page for each object.
#[derive(Clone, Copy)]
pub enum Memory {
    None,
    Fresh,
    Touched,
    OnDisk,
    Cached,
}

/// What the workers share in one cycle.
pub struct Round {
    pub workers: usize,
    objects: usize,
    pause: Duration,
    next_piece: CachePadded<AtomicUsize>,
    is_done: CachePadded<AtomicBool>,
    barrier: Barrier,
    /// How many pieces of the list have been scanned.
    turn: (Mutex<usize>, [Condvar; 8]),
    locks: [CachePadded<Mutex<u64>>; 2],
    counters_on_one_line: CachePadded<[AtomicU64; 2]>,
    padded_counters: [CachePadded<AtomicU64>; 2],
    pages: Vec<Mutex<MmapMut>>,
    file: Option<Mmap>,
}

impl Round {
    pub fn new(workers: usize, objects: usize, pause: Duration, memory: Memory) -> Result<Self> {
        // Pages that cost nothing can be used again, or a long pause would need gigabytes.
        let most_pages: usize = if matches!(memory, Memory::Fresh) { usize::MAX } else { 16 };
        let piece = |_| {
            let mut pages: MmapMut =
                MmapMut::map_anon(objects.div_ceil(PIECES).clamp(1, most_pages) * PAGE)?;
            pages.advise(Advice::NoHugePage)?;
            if matches!(memory, Memory::Touched) {
                pages.fill(1);
            }
            anyhow::Ok(Mutex::new(pages))
        };
        let pieces: usize =
            if matches!(memory, Memory::Fresh | Memory::Touched) { PIECES } else { 0 };
        Ok(Self {
            workers,
            objects,
            pause,
            next_piece: CachePadded::default(),
            is_done: CachePadded::default(),
            barrier: Barrier::new(workers),
            turn: Default::default(),
            locks: Default::default(),
            counters_on_one_line: CachePadded::default(),
            padded_counters: Default::default(),
            pages: (0..pieces).map(piece).collect::<Result<_>>()?,
            file: match memory {
                Memory::OnDisk => Some(map_file(false)?),
                Memory::Cached => Some(map_file(true)?),
                Memory::None | Memory::Fresh | Memory::Touched => None,
            },
        })
    }

    fn piece(&self, number: usize) -> Range<usize> {
        self.objects * number / PIECES..self.objects * (number + 1) / PIECES
    }

    /// Scans pieces until none is left.
    fn share(&self, recorder: &Recorder, index: usize, mut scan: impl FnMut(usize, Range<usize>)) {
        let mut worker: Worker<'_> = recorder.worker(index);
        let next = || Some(self.next_piece.fetch_add(1, Relaxed)).filter(|&it: &usize| it < PIECES);
        worker.scan(|burst: &mut Burst<'_>| {
            while let Some(number) = next() {
                burst.add_scanned(self.piece(number).len() as u64, 0);
                scan(number, self.piece(number));
            }
        });
        worker.wait_for_work(|| ());
    }
}

fn map_file(is_cached: bool) -> Result<Mmap> {
    static FILE: OnceLock<File> = OnceLock::new();
    let file: &File = FILE.get_or_init(|| {
        let mut file: File =
            tempfile::tempfile_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch file");
        file.write_all(&vec![1; FILE_PAGES * PAGE]).and_then(|()| file.sync_all()).expect("room");
        file
    });
    let mut options: MmapOptions = MmapOptions::new();
    if is_cached {
        options.populate();
    } else {
        rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed)?;
    }
    #[allow(unsafe_code, reason = "only a mapping makes major faults")]
    // SAFETY: the file has no name, and nothing writes to it any more.
    let map: Mmap = unsafe { options.map(file) }?;
    map.advise(Advice::Random)?;
    Ok(map)
}

#[inline]
fn visit(object: usize) {
    black_box((0..4).fold(object, |hash: usize, _| (hash ^ hash >> 7).wrapping_mul(0x9e37_79b9)));
}

fn scan(burst: &mut Burst<'_>, objects: Range<usize>) {
    burst.add_scanned(objects.len() as u64, 0);
    objects.for_each(visit);
}

pub fn tree(recorder: &Recorder, index: usize, round: &Round) {
    round.share(recorder, index, |_, objects: Range<usize>| objects.for_each(visit));
}

/// Worker 0 scans it all, while the others `idle` again and again.
fn list(recorder: &Recorder, index: usize, round: &Round, idle: fn()) {
    let mut worker: Worker<'_> = recorder.worker(index);
    if index == 0 {
        worker.scan(|burst: &mut Burst<'_>| scan(burst, 0..round.objects));
        round.is_done.store(true, SeqCst);
    }
    worker.wait_for_work(|| {
        while !round.is_done.load(SeqCst) {
            idle();
        }
    });
}

pub fn list_spinning(recorder: &Recorder, index: usize, round: &Round) {
    list(recorder, index, round, spin_loop);
}

pub fn list_yielding(recorder: &Recorder, index: usize, round: &Round) {
    list(recorder, index, round, thread::yield_now);
}

pub fn list_napping(recorder: &Recorder, index: usize, round: &Round) {
    list(recorder, index, round, || thread::sleep(Duration::from_micros(100)));
}

/// The list passes twice through each worker's hands, and the others sleep.
fn take_turns(index: usize, round: &Round, mut scan: impl FnMut(Range<usize>)) {
    let (turn, wakers): &(Mutex<usize>, [Condvar; 8]) = &round.turn;
    let turns: usize = 2 * round.workers;
    for own in [index, index + round.workers] {
        drop(wakers[index].wait_while(turn.lock().unwrap(), |turn: &mut usize| *turn != own));
        scan(round.objects * own / turns..round.objects * (own + 1) / turns);
        *turn.lock().unwrap() += 1;
        wakers[(index + 1) % round.workers].notify_one();
    }
}

pub fn list_leaving(recorder: &Recorder, index: usize, round: &Round) {
    take_turns(index, round, |objects: Range<usize>| {
        recorder.worker(index).scan(|burst: &mut Burst<'_>| scan(burst, objects))
    });
}

/// A framework's thread, of which only counts and the scheduler's figures are seen.
fn parked(recorder: &Recorder, index: usize) -> impl Fn(Range<usize>) {
    thread_local!(static IS_ATTACHED: AtomicBool = const { AtomicBool::new(false) });
    let slot: Slot<'_> = recorder.slot(index).expect("each thread has a slot");
    if !IS_ATTACHED.with(|it: &AtomicBool| it.swap(true, Relaxed)) {
        slot.attach(CpuGroup::GC_PARALLEL_WORKERS).expect("there is room");
    }
    move |objects: Range<usize>| {
        slot.add_scanned(objects.len() as u64, 0);
        objects.for_each(visit);
    }
}

pub fn list_parked(recorder: &Recorder, index: usize, round: &Round) {
    take_turns(index, round, parked(recorder, index));
}

pub fn tree_parked(recorder: &Recorder, index: usize, round: &Round) {
    let pieces = std::iter::repeat_with(|| round.next_piece.fetch_add(1, Relaxed));
    pieces
        .take_while(|&it: &usize| it < PIECES)
        .map(|it: usize| round.piece(it))
        .for_each(parked(recorder, index));
}

/// Worker 0 does half of the work alone, before the others may start.
pub fn serial_step(recorder: &Recorder, index: usize, round: &Round) {
    let mut worker: Worker<'_> = recorder.worker(index);
    if index == 0 {
        worker.scan(|burst: &mut Burst<'_>| scan(burst, 0..round.objects));
    }
    worker.sync(|| round.barrier.wait());
    worker.scan(|burst: &mut Burst<'_>| scan(burst, 0..round.objects / round.workers));
}

/// Each worker has the same work, with a sync point before and after it.
pub fn equal_shares(recorder: &Recorder, index: usize, round: &Round) {
    let mut worker: Worker<'_> = recorder.worker(index);
    worker.sync(|| round.barrier.wait());
    worker.scan(|burst: &mut Burst<'_>| scan(burst, 0..round.objects / round.workers));
    worker.sync(|| round.barrier.wait());
}

/// The helpers notice the cycle only when half of the pause is over.
pub fn tree_woken_late(recorder: &Recorder, index: usize, round: &Round) {
    if index > 0 {
        thread::sleep(round.pause / 2);
    }
    tree(recorder, index, round);
}

fn long_locks(recorder: &Recorder, index: usize, round: &Round, lock: usize) {
    let mut worker: Worker<'_> = recorder.worker(index);
    worker.scan(|burst: &mut Burst<'_>| {
        while round.next_piece.load(Relaxed) < PIECES {
            let _held: MutexGuard<'_, u64> = round.locks[lock].lock().unwrap();
            let first: usize = round.next_piece.fetch_add(PIECES / 16, Relaxed);
            (first..PIECES.min(first + PIECES / 16))
                .for_each(|it: usize| scan(burst, round.piece(it)));
        }
    });
    worker.wait_for_work(|| ());
}

pub fn one_long_lock(recorder: &Recorder, index: usize, round: &Round) {
    long_locks(recorder, index, round, 0);
}

pub fn own_long_locks(recorder: &Recorder, index: usize, round: &Round) {
    long_locks(recorder, index, round, index);
}

fn with_each_object(recorder: &Recorder, index: usize, round: &Round, also: impl Fn()) {
    round.share(recorder, index, |_, objects: Range<usize>| {
        for object in objects {
            visit(object);
            also();
        }
    });
}

pub fn one_brief_lock(recorder: &Recorder, index: usize, round: &Round) {
    with_each_object(recorder, index, round, || *round.locks[0].lock().unwrap() += 1);
}

/// It is held for about a microsecond, so that a waiter often gives up spinning and falls asleep.
fn sleepy_locks(recorder: &Recorder, index: usize, round: &Round, lock: usize) {
    with_each_object(recorder, index, round, || {
        let _held: MutexGuard<'_, u64> = round.locks[lock].lock().unwrap();
        (0..300).for_each(visit);
    });
}

pub fn one_sleepy_lock(recorder: &Recorder, index: usize, round: &Round) {
    sleepy_locks(recorder, index, round, 0);
}

pub fn own_sleepy_locks(recorder: &Recorder, index: usize, round: &Round) {
    sleepy_locks(recorder, index, round, index);
}

pub fn own_brief_locks(recorder: &Recorder, index: usize, round: &Round) {
    with_each_object(recorder, index, round, || *round.locks[index].lock().unwrap() += 1);
}

fn counting(recorder: &Recorder, index: usize, round: &Round, counter: &AtomicU64) {
    with_each_object(recorder, index, round, || _ = counter.fetch_add(1, Relaxed));
}

pub fn one_counter(recorder: &Recorder, index: usize, round: &Round) {
    counting(recorder, index, round, &round.counters_on_one_line[0]);
}

pub fn counters_on_one_line(recorder: &Recorder, index: usize, round: &Round) {
    counting(recorder, index, round, &round.counters_on_one_line[index]);
}

pub fn padded_counters(recorder: &Recorder, index: usize, round: &Round) {
    counting(recorder, index, round, &round.padded_counters[index]);
}

/// Each object has a page of its own, and takes under a microsecond besides.
pub fn write_pages(recorder: &Recorder, index: usize, round: &Round) {
    round.share(recorder, index, |piece: usize, objects: Range<usize>| {
        let mut pages: MutexGuard<'_, MmapMut> = round.pages[piece].lock().unwrap();
        for offset in (0..pages.len()).step_by(PAGE).cycle().take(objects.len()) {
            *black_box(&mut pages[offset]) = 2;
            (0..100).for_each(visit);
        }
    });
}

pub fn read_file(recorder: &Recorder, index: usize, round: &Round) {
    let file: &Mmap = round.file.as_ref().expect("the case maps a file");
    round.share(recorder, index, |_, objects: Range<usize>| {
        for object in objects {
            black_box(file[object % FILE_PAGES * PAGE]);
            (0..400).for_each(visit);
        }
    });
}
