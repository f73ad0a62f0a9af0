//! One cycle of a work-stealing marker, as discrete events. Times are microseconds.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use fastrand::Rng;

/// From finding another worker's packet to scanning it.
const STEAL: f64 = 1.5;
/// An idle worker spins for this long, and then sleeps.
const SPIN: f64 = 100.0;
/// What each worker adds to agreeing that the work is done.
const TERMINATION: f64 = 0.5;
/// For how long a thread that loses its core does without.
const TIMESLICE: f64 = 1500.0;

#[derive(Clone, Copy)]
pub enum Shape {
    Tree,
    /// This many lists of equal length.
    Lists(u32),
    /// A list, which holds this part of the heap, that ends in a tree.
    ListThenTree(f64),
}

/// A heap, a marker and a machine.
#[derive(Clone, Copy)]
pub struct World {
    pub shape: Shape,
    pub packets: u32,
    /// The CPU time that one packet takes alone.
    pub packet: f64,
    /// The time between waking one worker and the next.
    pub wake: f64,
    /// How many scanning workers use up the memory's bandwidth.
    pub bandwidth: f64,
    /// The part of a packet that is scanned under one lock.
    pub locked: f64,
    /// How much slower a packet gets for each other worker that scans, through shared lines.
    pub sharing: f64,
    /// The cores that neighbours leave.
    pub free_cores: usize,
    /// The pause before the parallel phase.
    pub serial: f64,
    /// The deviation of the logarithm of the machine's speed, from cycle to cycle.
    pub noise: f64,
    /// The odds that a cycle runs at a third to two thirds of the speed.
    pub spikes: f64,
}

/// One worker's times in a cycle.
#[derive(Clone, Copy, Default)]
pub struct Worker {
    pub start: f64,
    pub packets: u64,
    pub scan_cpu: f64,
    /// In scans, with no core or without the lock.
    pub scan_blocked: f64,
    pub spin: f64,
    pub sleep: f64,
}

pub struct Cycle {
    pub serial: f64,
    /// When the work was done and the last worker had woken, from the start of the phase.
    pub done: f64,
    pub termination: f64,
    pub workers: Vec<Worker>,
}

impl Cycle {
    pub fn pause(&self) -> f64 {
        self.serial + self.done + self.termination
    }

    pub fn cpu(&self) -> f64 {
        self.workers.iter().map(|it| it.scan_cpu + it.spin + self.termination).sum()
    }
}

/// A packet, with the sizes of the list and then the tree that are found through it and itself.
#[derive(Clone, Copy)]
struct Packet {
    list: u32,
    tree: u32,
}

impl Packet {
    fn children(self) -> impl Iterator<Item = Self> {
        let Self { list, tree } = self;
        let children = match list {
            0 => [(0, tree / 2), (0, (tree - 1) / 2)],
            _ => [(list - 1, tree), (0, 0)],
        };
        children
            .into_iter()
            .filter(|&sizes| sizes != (0, 0))
            .map(|(list, tree)| Self { list, tree })
    }
}

pub fn normal(random: &mut Rng) -> f64 {
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

struct Marker<'a> {
    world: &'a World,
    random: Rng,
    slowness: f64,
    workers: Vec<Worker>,
    deques: Vec<VecDeque<Packet>>,
    /// What each worker is scanning.
    scanning: Vec<Option<Packet>>,
    /// Workers with no work, and since when.
    idle: Vec<(usize, f64)>,
    /// When each other worker is next free. Positive floats have the order of their bits.
    events: BinaryHeap<Reverse<(u64, usize)>>,
    busy: usize,
    lock_free_at: f64,
}

impl World {
    pub fn mark(&self, workers: usize, seed: u64) -> Cycle {
        let mut random = Rng::with_seed(seed);
        let spike = if random.f64() < self.spikes { 1.5 + 1.5 * random.f64() } else { 1.0 };
        let slowness = (self.noise * normal(&mut random)).exp() * spike;
        let start =
            |index| Worker { start: index as f64 * self.wake * slowness, ..Worker::default() };
        let workers: Vec<_> = (0..workers).map(start).collect();
        let mut marker = Marker {
            world: self,
            random,
            slowness,
            deques: vec![VecDeque::new(); workers.len()],
            scanning: vec![None; workers.len()],
            idle: Vec::new(),
            events: workers
                .iter()
                .zip(0..)
                .map(|(it, index)| Reverse((it.start.to_bits(), index)))
                .collect(),
            busy: 0,
            lock_free_at: 0.0,
            workers,
        };
        marker.deques[0] = self.roots().into();
        let done = marker.run();
        let termination = TERMINATION * (marker.workers.len() - 1) as f64;
        Cycle { serial: self.serial * slowness, done, termination, workers: marker.workers }
    }

    fn roots(&self) -> Vec<Packet> {
        match self.shape {
            Shape::Tree => vec![Packet { list: 0, tree: self.packets }],
            Shape::Lists(lists) => {
                vec![Packet { list: self.packets / lists, tree: 0 }; lists as usize]
            }
            Shape::ListThenTree(part) => {
                let list = (f64::from(self.packets) * part) as u32;
                vec![Packet { list, tree: self.packets - list }]
            }
        }
    }
}

impl Marker<'_> {
    fn run(&mut self) -> f64 {
        let mut now = 0.0;
        while let Some(Reverse((time, worker))) = self.events.pop() {
            now = f64::from_bits(time);
            if let Some(packet) = self.scanning[worker].take() {
                self.busy -= 1;
                self.deques[worker].extend(packet.children());
            }
            if let Some(packet) = self.deques[worker].pop_back() {
                self.scan(worker, packet, now);
                self.share(worker, now);
            } else {
                self.idle.push((worker, now));
                let (count, first) = (self.deques.len(), self.random.usize(..self.deques.len()));
                let mut victims = (first..first + count).map(|victim| victim % count);
                if let Some(victim) = victims.find(|&victim| !self.deques[victim].is_empty()) {
                    self.share(victim, now);
                }
            }
        }
        while let Some((worker, since)) = self.idle.pop() {
            self.wait(worker, now - since);
        }
        now
    }

    /// Lets idle workers steal the oldest packets of `victim`.
    fn share(&mut self, victim: usize, now: f64) {
        while let Some(&(thief, since)) = self.idle.last() {
            let Some(packet) = self.deques[victim].pop_front() else { return };
            self.idle.pop();
            self.wait(thief, now + STEAL - since);
            self.scan(thief, packet, now + STEAL);
        }
    }

    fn wait(&mut self, worker: usize, time: f64) {
        self.workers[worker].spin += time.min(SPIN);
        self.workers[worker].sleep += time - time.min(SPIN);
    }

    fn scan(&mut self, worker: usize, packet: Packet, now: f64) {
        let World { bandwidth, sharing, locked, free_cores, .. } = *self.world;
        self.busy += 1;
        let busy = self.busy as f64;
        let crowding = (busy / bandwidth).max(1.0) * (1.0 + sharing * (busy - 1.0));
        let cpu = self.world.packet * self.slowness * crowding * (0.5 + self.random.f64());
        // Without a core each, workers lose whole timeslices, and keep their packets meanwhile.
        let lost = cpu * (busy / free_cores as f64 - 1.0).max(0.0) / TIMESLICE;
        let mut end = now + cpu + (lost + self.random.f64()).floor() * TIMESLICE;
        if locked > 0.0 {
            // Handing a contended lock over costs as much again as holding it.
            let wait = (self.lock_free_at - now).max(0.0);
            let handover = if wait > 0.0 { cpu * locked } else { 0.0 };
            self.lock_free_at = now + wait + handover + cpu * locked;
            end += wait + handover;
        }
        let times = &mut self.workers[worker];
        times.packets += 1;
        times.scan_cpu += cpu;
        times.scan_blocked += end - now - cpu;
        self.scanning[worker] = Some(packet);
        self.events.push(Reverse((end.to_bits(), worker)));
    }
}
