//! The runs that advice is tried on.

use fastrand::Rng;

use crate::marker::{Cycle, Shape, World, normal};

pub const CYCLES: usize = 500;
pub const HALFWAY: usize = CYCLES / 2;

/// 50 ms of work, on a quiet machine with nothing in the way.
const TREE: World = World {
    shape: Shape::Tree,
    packets: 1000,
    packet: 50.0,
    wake: 2.0,
    bandwidth: f64::INFINITY,
    locked: 0.0,
    sharing: 0.0,
    free_cores: usize::MAX,
    serial: 0.0,
    noise: 0.03,
    spikes: 0.0,
};
const CHAIN: World = World { shape: Shape::Lists(1), ..TREE };
const SMALL: World = World { packets: 200, packet: 2.5, wake: 10.0, ..TREE };
const BANDWIDTH: World = World { bandwidth: 12.0, sharing: 0.003, ..TREE };
const LOCK: World = World { locked: 0.1, sharing: 0.01, ..TREE };
const NEIGHBOUR: World = World { free_cores: 16, ..TREE };

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub cores: usize,
    first: World,
    /// What it changes to halfway.
    pub second: Option<World>,
    /// By what factor the heap grows over the run.
    growth: f64,
    /// The deviation of the logarithm of the heap's size, from cycle to cycle.
    variety: f64,
    /// Whether the collector counts what it scans.
    pub counts: bool,
}

pub fn all() -> Vec<Workload> {
    let steady = |name, cores, first| Workload {
        name,
        cores,
        first,
        second: None,
        growth: 1.0,
        variety: 0.0,
        counts: true,
    };
    let change = |name, first, second| Workload { second: Some(second), ..steady(name, 64, first) };
    let noisy = |world| World { noise: 0.12, spikes: 0.03, ..world };
    vec![
        steady("tree", 64, TREE),
        steady("tree on 8 cores", 8, TREE),
        steady("chain", 64, CHAIN),
        steady("6 lists", 32, World { shape: Shape::Lists(6), ..TREE }),
        steady("list, then tree", 64, World { shape: Shape::ListThenTree(0.1), ..TREE }),
        steady("small heap, slow waking", 64, SMALL),
        steady("tiny heap", 16, World { packets: 20, packet: 1.0, wake: 25.0, ..TREE }),
        steady("bandwidth ceiling", 64, BANDWIDTH),
        steady("lock", 64, LOCK),
        steady("shared counter", 16, World { sharing: 1.3, ..TREE }),
        steady("neighbour", 64, NEIGHBOUR),
        steady("long serial phase", 64, World { serial: 20_000.0, ..TREE }),
        steady("noisy tree", 64, noisy(TREE)),
        steady("noisy lock", 32, noisy(LOCK)),
        Workload { growth: 30.0, ..steady("growing heap", 64, World { packets: 50, ..SMALL }) },
        Workload {
            growth: 8.0,
            counts: false,
            ..steady("growing, not counted", 32, World { packets: 200, ..LOCK })
        },
        Workload { variety: 0.6, ..steady("heaps of all sizes", 64, SMALL) },
        change("chain becomes tree", CHAIN, TREE),
        change("tree becomes chain", TREE, CHAIN),
        change("lock appears", TREE, LOCK),
        change("neighbour arrives", TREE, NEIGHBOUR),
        change("neighbour leaves", NEIGHBOUR, TREE),
    ]
}

impl Workload {
    /// Every policy meets the same heap and the same noise in the same cycle.
    pub fn mark(&self, cycle: usize, workers: usize, seed: u64) -> Cycle {
        let mut random = Rng::with_seed(seed << 32 | cycle as u64);
        let world = self.second.filter(|_| cycle >= HALFWAY).unwrap_or(self.first);
        let size = self.growth.powf(cycle as f64 / CYCLES as f64)
            * (self.variety * normal(&mut random)).exp();
        let packets = (f64::from(world.packets) * size).ceil() as u32;
        World { packets, ..world }.mark(workers, random.u64(..))
    }
}
