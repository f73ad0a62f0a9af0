//! A marker for a fixed heap of eight objects.

use mark_stats::{MarkStats, Stamp};

use crate::board;

struct Object {
    bytes: u64,
    children: &'static [usize],
}

/// Objects 6 and 7 are garbage. The other six have 208 bytes.
const HEAP: [Object; 8] = [
    Object { bytes: 32, children: &[1, 2] },
    Object { bytes: 24, children: &[3] },
    Object { bytes: 24, children: &[3] },
    Object { bytes: 64, children: &[0] },
    Object { bytes: 48, children: &[3, 5] },
    Object { bytes: 16, children: &[] },
    Object { bytes: 24, children: &[7] },
    Object { bytes: 32, children: &[0, 6] },
];

pub const ROOTS: [usize; 2] = [0, 4];

#[derive(Default)]
pub struct Marks([bool; HEAP.len()]);

impl Marks {
    /// One increment, timed as one burst.
    pub fn trace(&mut self, root: usize) -> MarkStats {
        let mut stats: MarkStats = MarkStats::new();
        let start: Stamp = board::now();
        self.visit(root, &mut stats);
        stats.add_scan_time(start, board::now());
        stats
    }

    fn visit(&mut self, object: usize, stats: &mut MarkStats) {
        if !core::mem::replace(&mut self.0[object], true) {
            stats.add_marked(1);
            stats.add_scanned(1, HEAP[object].bytes);
            HEAP[object].children.iter().for_each(|&child| self.visit(child, stats));
        }
    }
}
