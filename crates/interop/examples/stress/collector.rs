//! Runs cycles to a random plan, and compares each outcome with what the workers really did.

use std::thread;

use fastrand::Rng;
use mark_stats::{
    BuildError, CpuGroup, Cycle, CycleKind, CycleRecord, Part, Phase, PhaseSpec, RecordError,
    Recorder, RecorderBuilder, WorkerRecord,
};

use crate::checks;
use crate::clock::JumpyClock;
use crate::crew::{Halt, Member};

/// One cycle in so many has every worker. Each live thread slows every snapshot, so most have few.
const CYCLES_PER_CROWD: u64 = 1024;
const SMALL_CREW: usize = 4;

/// A kind of cycle, with its one parallel phase and that phase's part.
#[derive(Clone, Copy, Debug)]
pub struct Generation {
    kind: CycleKind,
    pub phase: Phase,
    pub part: Part,
}

/// The recorder under test, and its handles.
#[derive(Debug)]
pub struct Rig {
    pub recorder: Recorder,
    pub clock: JumpyClock,
    workers: usize,
    young: Generation,
    old: Generation,
}

impl Rig {
    pub fn new(workers: usize) -> Result<Self, BuildError> {
        let mut builder: RecorderBuilder = Recorder::builder(workers);
        let mut declare = |name: &str, spec: PhaseSpec| {
            let (kind, phase): (CycleKind, Phase) =
                (builder.kind(name), builder.phase(spec.parallel()));
            Generation { kind, phase, part: builder.part(phase, "roots") }
        };
        let young: Generation = declare("young", PhaseSpec::pause("scavenge"));
        let old: Generation = declare("old", PhaseSpec::concurrent("mark"));
        let clock: JumpyClock = JumpyClock::new();
        // The queue and the spans are small, so that both overflow.
        let recorder: Recorder =
            builder.clock(clock.clone()).queue(2).spans_per_worker(16).build()?;
        Ok(Self { recorder, clock, workers, young, old })
    }
}

/// What really happened, by the collector's own count.
#[derive(Debug, Default)]
pub struct Events {
    pub finished: u64,
    pub dropped: u64,
    pub panicked: u64,
    pub overstayed: u64,
    pub nested: u64,
    /// Finished cycles that had every worker.
    pub crowded: u64,
    pub threads: u64,
    /// In finished cycles.
    pub objects: u64,
    pub clock_errors: u64,
}

impl Events {
    pub fn abandoned(&self) -> u64 {
        self.dropped + self.panicked + self.overstayed
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Finishes,
    /// The cycle is dropped while its workers are in it.
    Dropped,
    /// The first worker panics.
    Panics,
    /// The phase ends while the first worker is in a burst.
    Overstayed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Overlap {
    Alone,
    /// A young cycle runs while this one's workers are in their phase.
    Outer,
    Inner,
}

#[derive(Debug)]
pub struct Collector<'a> {
    rig: &'a Rig,
    rng: Rng,
    events: Events,
}

impl<'a> Collector<'a> {
    pub fn new(rig: &'a Rig, seed: u64) -> Self {
        rig.recorder.cpu().join(CpuGroup::VM).expect("there is room beside the workers");
        Self { rig, rng: Rng::with_seed(seed), events: Events::default() }
    }

    pub fn collect(&mut self) {
        match self.rng.u8(..4) {
            0 => self.cycle(self.rig.old, Overlap::Outer),
            1 => self.cycle(self.rig.old, Overlap::Alone),
            _ => self.cycle(self.rig.young, Overlap::Alone),
        }
    }

    /// Until then, passing would prove little.
    pub fn has_tried_everything(&self) -> bool {
        let Events { dropped, panicked, overstayed, nested, crowded, clock_errors, .. } =
            self.events;
        ![dropped, panicked, overstayed, nested, crowded, clock_errors].contains(&0)
    }

    pub fn into_events(self) -> Events {
        self.events
    }

    fn cycle(&mut self, generation: Generation, overlap: Overlap) {
        let rig: &Rig = self.rig;
        let fate: Fate = match self.rng.u8(..12) {
            0 => Fate::Dropped,
            1 => Fate::Panics,
            2 => Fate::Overstayed,
            _ => Fate::Finishes,
        };
        let crew: Vec<Member> = self.muster(fate, overlap);
        let indices: Vec<_> = crew.iter().map(|member: &Member| member.index).collect();
        let (halt, jumps_before): (&Halt, u64) = (&Halt::new(crew.len()), rig.clock.jumps());

        let mut cycle: Cycle =
            rig.recorder.begin_cycle_of(generation.kind).expect("there is room for two");
        cycle.begin(generation.phase).expect("the phase has not run");
        let (cycle, counts): (Option<Cycle>, Vec<Option<u64>>) =
            thread::scope(|scope: &thread::Scope<'_, '_>| {
                let spawn = |member: Member| scope.spawn(move || member.run(rig, generation, halt));
                let threads: Vec<_> = crew.into_iter().map(spawn).collect();
                let cycle: Option<Cycle> = halt.attend(|| {
                    if overlap == Overlap::Outer {
                        self.events.nested += 1;
                        self.cycle(rig.young, Overlap::Inner);
                    }
                    self.interrupt(cycle, generation.phase, fate)
                });
                (
                    cycle,
                    threads
                        .into_iter()
                        .map(|thread: thread::ScopedJoinHandle<'_, u64>| thread.join().ok())
                        .collect::<Vec<_>>(),
                )
            });

        let Some(mut cycle) = cycle else { return };
        match (fate, cycle.end(generation.phase).and_then(|()| cycle.finish())) {
            (Fate::Finishes, Ok(record)) => {
                let has_jumped: bool = rig.clock.jumps() != jumps_before;
                self.audit(&record, indices.into_iter().zip(counts), has_jumped);
            }
            (Fate::Panics, Err(RecordError::WorkerPanicked { index, .. })) => {
                assert_eq!(index, indices[0], "the wrong worker was blamed for a panic");
                self.events.panicked += 1;
            }
            (_, outcome) => panic!("a cycle whose fate was {fate:?} gave {outcome:?}"),
        }
    }

    fn muster(&mut self, fate: Fate, overlap: Overlap) -> Vec<Member> {
        let workers: usize = self.rig.workers;
        let is_crowd: bool = self.events.finished >= self.events.crowded * CYCLES_PER_CROWD;
        let size: usize =
            if is_crowd { workers } else { self.rng.usize(1..=SMALL_CREW.min(workers)) };
        self.events.threads += size as u64;

        let outlasts_workers: bool = matches!(fate, Fate::Finishes | Fate::Panics);
        // A slot counts for the newest open phase, so no other may be open while it works.
        let slots_allowed: bool = match overlap {
            Overlap::Alone => true,
            Overlap::Outer => false,
            Overlap::Inner => outlasts_workers,
        };
        let (first, jumps_clock): (usize, bool) =
            (self.rng.usize(..workers), self.rng.u8(..3) == 0);
        let member = |position: usize| Member {
            index: (first + position) % workers,
            uses_slot: slots_allowed && self.rng.bool(),
            halts_in_scan: position == 0,
            rejoins: outlasts_workers && self.rng.bool(),
            panics: position == 0 && fate == Fate::Panics,
            jumps_clock,
            rng: self.rng.fork(),
        };
        (0..size).map(member).collect()
    }

    /// Returns the cycle if it is to go on.
    fn interrupt(&mut self, mut cycle: Cycle, phase: Phase, fate: Fate) -> Option<Cycle> {
        match fate {
            Fate::Finishes | Fate::Panics => return Some(cycle),
            Fate::Dropped => self.events.dropped += 1,
            Fate::Overstayed => {
                let ended: Result<(), RecordError> = cycle.end(phase);
                let is_refused: bool = matches!(ended, Err(RecordError::StillWorking { .. }));
                assert!(is_refused, "a phase with a worker in it ended with {ended:?}");
                assert!(cycle.finish().is_err(), "a spoiled cycle finished");
                self.events.overstayed += 1;
            }
        }
        None
    }

    /// `counts` has each worker's index, and the objects that it really counted.
    fn audit(
        &mut self,
        record: &CycleRecord,
        counts: impl ExactSizeIterator<Item = (usize, Option<u64>)>,
        has_jumped: bool,
    ) {
        self.events.crowded += u64::from(counts.len() == self.rig.workers);
        let mut objects: u64 = 0;
        for (index, counted) in counts {
            let recorded: Option<u64> =
                record.worker(index).map(|worker: WorkerRecord<'_>| checks::objects(worker.work()));
            assert_eq!(recorded, counted, "worker {index} has the wrong count in {record:?}");
            objects += counted.unwrap_or(0);
        }
        assert_eq!(checks::record(record), objects, "a stranger's counts are in {record:?}");
        assert!(has_jumped || record.clock_errors() == 0, "a false clock error in {record:?}");

        self.events.finished += 1;
        self.events.objects += objects;
        self.events.clock_errors += record.clock_errors();
    }
}
