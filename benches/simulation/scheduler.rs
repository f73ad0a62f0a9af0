//! Threads on CPUs, as discrete events: one run queue, time slices, rivals, a quota and steal time.
//!
//! [`Scheduler::next`] gives a thread that is on a CPU and has finished what it was told to do. Its
//! caller must then tell it to compute, spin or block.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use fastrand::Rng;

use super::world::{MS, Machine, Quota, round_fairly};

const FOR_EVER: u64 = u64::MAX / 4;
/// The odds that a thread which is woken with no CPU idle takes one from a running thread.
const WAKE_UP_PREEMPTS: f64 = 0.5;
/// The mean time for which a hypervisor keeps a CPU.
const THEFT: u64 = MS / 2;

/// What the kernel would say of a thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu: u64,
    pub queued: u64,
    pub voluntary_switches: u64,
    pub involuntary_switches: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Blocked,
    /// In the run queue.
    Ready,
    /// It has been given an idle CPU, which is not up yet.
    Starting,
    Running,
}

#[derive(Clone, Copy, Default)]
struct Thread {
    state: State,
    /// When its time was last added to `usage`.
    since: u64,
    usage: Usage,
    /// Time on a CPU until it has done what it was told, and the part of that which is stolen.
    remaining: u64,
    stolen: u64,
    is_spinning: bool,
    is_sleep_miscounted: bool,
    slice_end: u64,
    /// How long an idle CPU will take to start it.
    latency: u64,
    /// Only its latest event counts.
    event: u32,
}

pub struct Scheduler {
    machine: Machine,
    random: Rng,
    now: u64,
    /// The process's threads, and then the rivals.
    threads: Vec<Thread>,
    own_threads: usize,
    own_running: u64,
    idle_cpus: usize,
    run_queue: VecDeque<usize>,
    /// The time, thread and number of each event.
    events: BinaryHeap<Reverse<(u64, u32, u32)>>,
    /// What is left of the quota, and when it is filled again.
    budget: u64,
    period_end: u64,
    is_throttled: bool,
    throttled: u64,
}

fn full_budget(quota: Quota) -> u64 {
    (quota.cpus * quota.period as f64) as u64
}

impl Scheduler {
    /// Thread 0 is running, and the process's others are blocked.
    pub fn new(machine: Machine, own_threads: usize, mut random: Rng) -> Self {
        let elapsed: f64 = random.f64();
        let (budget, period_end): (u64, u64) =
            machine.quota.map_or((FOR_EVER, FOR_EVER), |quota: Quota| {
                let budget: f64 = full_budget(quota) as f64 * (1.0 - quota.load * elapsed);
                (budget as u64, (quota.period as f64 * (1.0 - elapsed)) as u64)
            });
        let mut scheduler: Self = Self {
            machine,
            random,
            now: 0,
            threads: vec![Thread::default(); own_threads + machine.rivals],
            own_threads,
            own_running: 0,
            idle_cpus: machine.cpus,
            run_queue: VecDeque::new(),
            events: BinaryHeap::new(),
            budget,
            period_end,
            is_throttled: false,
            throttled: 0,
        };
        for thread in [0].into_iter().chain(own_threads..scheduler.threads.len()) {
            scheduler.threads[thread].remaining = if thread == 0 { 0 } else { FOR_EVER };
            if scheduler.idle_cpus > 0 {
                scheduler.idle_cpus -= 1;
                let rest_of_slice: u64 = scheduler.random.u64(1..machine.time_slice);
                scheduler.run(thread, rest_of_slice);
            } else {
                scheduler.enqueue(thread);
            }
        }
        scheduler
    }

    pub fn now(&self) -> u64 {
        self.now
    }

    pub fn throttled(&self) -> u64 {
        self.throttled
    }

    pub fn is_running(&self, thread: usize) -> bool {
        self.threads[thread].state == State::Running
    }

    /// What a thread has used since this was last asked.
    pub fn take_usage(&mut self, thread: usize) -> Usage {
        self.account(thread);
        std::mem::take(&mut self.threads[thread].usage)
    }

    pub fn compute(&mut self, thread: usize, cpu: u64) {
        let steal: f64 = self.machine.steal;
        let thefts: f64 = cpu as f64 * steal / (1.0 - steal) / THEFT as f64;
        let stolen: u64 =
            if steal > 0.0 { round_fairly(thefts, &mut self.random) * THEFT } else { 0 };
        self.threads[thread].stolen = stolen;
        self.occupy(thread, cpu + stolen, false);
    }

    /// The thread polls for up to `most`. It looks again whenever it gets a CPU back.
    pub fn spin(&mut self, thread: usize, most: u64) {
        self.occupy(thread, most.min(FOR_EVER), true);
    }

    /// A thread that is spinning on a CPU sees a change after `delay`.
    pub fn end_spin(&mut self, thread: usize, delay: u64) {
        if self.is_running(thread) {
            self.account(thread);
            self.occupy(thread, delay, true);
        }
    }

    pub fn block(&mut self, thread: usize) {
        self.threads[thread].usage.voluntary_switches += 1;
        self.threads[thread].is_sleep_miscounted =
            !self.run_queue.is_empty() && self.random.f64() < self.machine.miscounted_sleeps;
        self.stop(thread, State::Blocked);
        self.fill_idle_cpus();
    }

    /// A blocked thread becomes ready after `delay`. An idle CPU then starts it in about `latency`.
    pub fn wake(&mut self, thread: usize, delay: u64, latency: u64) {
        self.threads[thread].latency = latency;
        self.schedule(thread, self.now + delay);
    }

    /// Lets time pass until one of the process's threads needs to be told what to do.
    pub fn next(&mut self) -> usize {
        loop {
            let event: u64 =
                self.events.peek().map_or(FOR_EVER, |event: &Reverse<(u64, u32, u32)>| event.0.0);
            if self.machine.quota.is_some() && self.reach_quota_before(event) {
                continue;
            }
            let Reverse((time, thread, number)) = self.events.pop().expect("threads deadlocked");
            self.pass_until(time);
            let thread: usize = thread as usize;
            if number != self.threads[thread].event {
                continue;
            }
            self.account(thread);
            match self.threads[thread].state {
                State::Blocked => self.make_ready(thread),
                State::Starting if self.is_throttled => self.preempt(thread),
                State::Starting => self.run(thread, self.machine.time_slice),
                State::Running if self.threads[thread].remaining == 0 => return thread,
                State::Running => self.end_slice(thread),
                State::Ready => unreachable!("a thread in the run queue has no event"),
            }
        }
    }

    /// Handles the end of the budget or of its period, if either comes by `time`.
    fn reach_quota_before(&mut self, time: u64) -> bool {
        let spent_at: u64 =
            self.now + self.budget.checked_div(self.own_running).unwrap_or(FOR_EVER);
        if spent_at.min(self.period_end) > time {
            return false;
        }
        self.pass_until(spent_at.min(self.period_end));
        self.is_throttled = spent_at < self.period_end;
        if self.is_throttled {
            for thread in 0..self.own_threads {
                if self.is_running(thread) {
                    self.preempt(thread);
                }
            }
        } else if let Some(quota) = self.machine.quota {
            (self.budget, self.period_end) = (full_budget(quota), self.now + quota.period);
            self.fill_idle_cpus();
        }
        true
    }

    fn pass_until(&mut self, time: u64) {
        let length: u64 = time - std::mem::replace(&mut self.now, time);
        self.budget = self.budget.saturating_sub(length * self.own_running);
        if self.is_throttled {
            let is_own = |thread: &&usize| -> bool { **thread < self.own_threads };
            let held_back: usize = self.run_queue.iter().filter(is_own).count();
            self.throttled += length * held_back.min(self.machine.cpus) as u64;
        }
    }

    fn account(&mut self, thread: usize) {
        let thread: &mut Thread = &mut self.threads[thread];
        let length: u64 = self.now - std::mem::replace(&mut thread.since, self.now);
        match thread.state {
            State::Blocked if !thread.is_sleep_miscounted => {}
            State::Blocked | State::Ready | State::Starting => thread.usage.queued += length,
            State::Running => {
                let stolen: u64 = thread.stolen.min(length);
                thread.stolen -= stolen;
                thread.remaining -= length;
                thread.usage.cpu += length - stolen;
            }
        }
    }

    fn schedule(&mut self, thread: usize, time: u64) {
        self.threads[thread].event += 1;
        self.events.push(Reverse((time, thread as u32, self.threads[thread].event)));
    }

    fn occupy(&mut self, index: usize, time: u64, is_spinning: bool) {
        let thread: &mut Thread = &mut self.threads[index];
        (thread.remaining, thread.is_spinning) = (time, is_spinning);
        let end: u64 = (self.now + time).min(thread.slice_end.max(self.now));
        self.schedule(index, end);
    }

    /// Starts a thread on a CPU that has been taken for it.
    fn run(&mut self, index: usize, slice: u64) {
        self.account(index);
        self.own_running += u64::from(index < self.own_threads);
        let thread: &mut Thread = &mut self.threads[index];
        (thread.state, thread.slice_end) = (State::Running, self.now + slice);
        let remaining: u64 = if thread.is_spinning { 0 } else { thread.remaining };
        self.occupy(index, remaining, false);
    }

    /// Takes a thread off its CPU.
    fn stop(&mut self, thread: usize, state: State) {
        self.account(thread);
        self.own_running -= u64::from(thread < self.own_threads && self.is_running(thread));
        self.threads[thread].state = state;
        self.threads[thread].event += 1;
        self.idle_cpus += 1;
    }

    fn enqueue(&mut self, thread: usize) {
        self.threads[thread].state = State::Ready;
        self.run_queue.push_back(thread);
    }

    fn preempt(&mut self, thread: usize) {
        self.threads[thread].usage.involuntary_switches += 1;
        self.stop(thread, State::Ready);
        self.enqueue(thread);
        self.fill_idle_cpus();
    }

    fn end_slice(&mut self, thread: usize) {
        if self.first_runnable().is_some() {
            return self.preempt(thread);
        }
        let Thread { remaining, is_spinning, .. } = self.threads[thread];
        self.threads[thread].slice_end = self.now + self.machine.time_slice;
        self.occupy(thread, remaining, is_spinning);
    }

    fn make_ready(&mut self, thread: usize) {
        if self.is_throttled {
            self.enqueue(thread);
        } else if self.idle_cpus > 0 {
            self.idle_cpus -= 1;
            self.threads[thread].state = State::Starting;
            let delay: f64 = self.threads[thread].latency as f64 * (0.5 + self.random.f64());
            self.schedule(thread, self.now + delay as u64);
        } else if let Some(victim) = self.victim_of_wake_up() {
            self.threads[thread].state = State::Ready;
            self.run_queue.push_front(thread);
            self.preempt(victim);
        } else {
            self.enqueue(thread);
        }
    }

    fn victim_of_wake_up(&mut self) -> Option<usize> {
        let cpu: usize = self.random.usize(..self.machine.cpus);
        if self.random.f64() >= WAKE_UP_PREEMPTS {
            return None;
        }
        (0..self.threads.len()).filter(|thread: &usize| self.is_running(*thread)).nth(cpu)
    }

    /// The place in the run queue of the first thread that the quota doesn't hold back.
    fn first_runnable(&self) -> Option<usize> {
        let may_run =
            |thread: &usize| -> bool { !self.is_throttled || *thread >= self.own_threads };
        self.run_queue.iter().position(may_run)
    }

    fn fill_idle_cpus(&mut self) {
        while self.idle_cpus > 0 {
            let place: Option<usize> = self.first_runnable();
            let Some(thread) = place.and_then(|place: usize| self.run_queue.remove(place)) else {
                return;
            };
            self.idle_cpus -= 1;
            self.run(thread, self.machine.time_slice);
        }
    }
}
