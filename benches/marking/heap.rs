//! Seeded object graphs, and what marking them must find.

use std::array;
use std::iter::{Sum, repeat_with};

/// Each root starts one burst.
pub const ROOTS: usize = 4;

const SEED: u64 = 1;

/// What a mark did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub marked: u64,
    pub scanned: u64,
    pub bytes: u64,
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |total, counts| Self {
            marked: total.marked + counts.marked,
            scanned: total.scanned + counts.scanned,
            bytes: total.bytes + counts.bytes,
        })
    }
}

/// Objects lie end to end in one array of words, and a reference is an object's position in it.
pub struct Heap {
    pub words: Vec<u32>,
    pub roots: [u32; ROOTS],
    /// What one mark from all the roots must count.
    pub live: Counts,
}

/// An object is a header of two words, its size and its number of references, then the references.
const HEADER_WORDS: usize = 2;

/// The size in bytes and the references of the object at `address`.
#[inline(always)]
pub fn object(words: &[u32], address: u32) -> (u64, &[u32]) {
    let body = address as usize + HEADER_WORDS;
    let header = &words[address as usize..body];
    (header[0].into(), &words[body..body + header[1] as usize])
}

impl Heap {
    /// A full binary tree of `depth` levels under each root, laid out in the order of marking, as
    /// after a copying collection. Nothing stalls, so the cost of counting has nowhere to hide.
    pub fn tree(depth: u32) -> Self {
        fn grow(children: &mut Vec<Vec<u32>>, parent: usize, levels_below: u32) {
            if levels_below > 0 {
                let first = children.len();
                children[parent] = vec![first as u32, first as u32 + 1];
                children.resize(first + 2, Vec::new());
                grow(children, first + 1, levels_below - 1);
                grow(children, first, levels_below - 1);
            }
        }
        let mut children = vec![Vec::new(); ROOTS];
        for root in 0..ROOTS {
            grow(&mut children, root, depth - 1);
        }
        Self::new(&children)
    }

    /// Objects with 1 to 5 references each, to anywhere. About 6% are garbage.
    pub fn random_graph(objects: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(SEED);
        let children = || {
            let references = random.usize(1..=5);
            repeat_with(|| random.u32(..objects)).take(references).collect()
        };
        Self::new(&repeat_with(children).take(objects as usize).collect::<Vec<_>>())
    }

    /// `graph` lists each object's children by number. The first objects are the roots.
    fn new(graph: &[Vec<u32>]) -> Self {
        let mut random = fastrand::Rng::with_seed(SEED);
        let sizes: Vec<u32> = repeat_with(|| 8 * random.u32(4..=16)).take(graph.len()).collect();
        let mut end = 0;
        let place = |children: &Vec<u32>| {
            let address = end as u32;
            end += HEADER_WORDS + children.len();
            address
        };
        let addresses: Vec<u32> = graph.iter().map(place).collect();

        let mut words = Vec::with_capacity(end);
        for (children, &bytes) in graph.iter().zip(&sizes) {
            words.extend([bytes, children.len() as u32]);
            words.extend(children.iter().map(|&child| addresses[child as usize]));
        }
        Self { words, roots: array::from_fn(|root| addresses[root]), live: walk(graph, &sizes) }
    }
}

/// A plain walk that shares no code with the mark loop, whose counts it checks.
fn walk(graph: &[Vec<u32>], sizes: &[u32]) -> Counts {
    let mut is_live = vec![false; graph.len()];
    let mut pending: Vec<u32> = (0..ROOTS as u32).collect();
    while let Some(number) = pending.pop() {
        if !std::mem::replace(&mut is_live[number as usize], true) {
            pending.extend(&graph[number as usize]);
        }
    }
    let live = sizes.iter().zip(is_live).filter(|&(_, is_live)| is_live);
    live.map(|(&bytes, _)| Counts { marked: 1, scanned: 1, bytes: bytes.into() }).sum()
}
