//! Seeded object graphs, and what marking them must find.

use std::iter::{Sum, repeat_with};

use fastrand::Rng;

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
        all.fold(Self::default(), |total: Counts, counts: Counts| Self {
            marked: total.marked + counts.marked,
            scanned: total.scanned + counts.scanned,
            bytes: total.bytes + counts.bytes,
        })
    }
}

/// Objects lie end to end in one array of words, and a reference is an object's position in it.
pub struct Heap {
    pub words: Vec<u32>,
    /// Each starts one burst.
    pub roots: Vec<u32>,
    /// What one mark from all the roots must count.
    pub live: Counts,
}

/// An object is a header of two words, its size and its number of references, then the references.
const HEADER_WORDS: usize = 2;

/// The size in bytes and the references of the object at `address`.
#[inline(always)]
pub fn object(words: &[u32], address: u32) -> (u64, &[u32]) {
    let body: usize = address as usize + HEADER_WORDS;
    let header: &[u32] = &words[address as usize..body];
    (header[0].into(), &words[body..body + header[1] as usize])
}

impl Heap {
    /// Balanced binary trees of `size` objects each, laid out in the order of marking, as after a
    /// copying collection. Nothing stalls, so the cost of counting has nowhere to hide.
    pub fn forest(trees: usize, size: usize) -> Self {
        fn grow(graph: &mut Vec<Vec<u32>>, size: usize) -> u32 {
            let root: usize = graph.len();
            graph.push(Vec::new());
            for half in [size / 2, (size - 1) / 2].into_iter().filter(|&half: &usize| half > 0) {
                let child: u32 = grow(graph, half);
                // The last to be pushed is scanned first.
                graph[root].insert(0, child);
            }
            root as u32
        }
        let mut graph: Vec<Vec<u32>> = Vec::new();
        let roots: Vec<_> = repeat_with(|| grow(&mut graph, size)).take(trees).collect();
        Self::new(&graph, &roots)
    }

    /// Objects with 1 to 5 references each, to anywhere. About 6% are garbage.
    pub fn random_graph(objects: u32) -> Self {
        let mut random: Rng = fastrand::Rng::with_seed(SEED);
        let children = || {
            let references: usize = random.usize(1..=5);
            repeat_with(|| random.u32(..objects)).take(references).collect()
        };
        Self::new(&repeat_with(children).take(objects as usize).collect::<Vec<_>>(), &[0, 1, 2, 3])
    }

    /// `graph` lists each object's children by number.
    fn new(graph: &[Vec<u32>], roots: &[u32]) -> Self {
        let mut random: Rng = fastrand::Rng::with_seed(SEED);
        let sizes: Vec<u32> = repeat_with(|| 8 * random.u32(4..=16)).take(graph.len()).collect();
        let mut end: usize = 0;
        let place = |children: &Vec<u32>| {
            let address: u32 = end as u32;
            end += HEADER_WORDS + children.len();
            address
        };
        let addresses: Vec<u32> = graph.iter().map(place).collect();

        let mut words: Vec<u32> = Vec::with_capacity(end);
        for (children, &bytes) in graph.iter().zip(&sizes) {
            words.extend([bytes, children.len() as u32]);
            words.extend(children.iter().map(|&child: &u32| addresses[child as usize]));
        }
        let live: Counts = walk(graph, roots, &sizes);
        Self {
            words,
            roots: roots.iter().map(|&root: &u32| addresses[root as usize]).collect(),
            live,
        }
    }
}

/// A plain walk that shares no code with the mark loop, whose counts it checks.
fn walk(graph: &[Vec<u32>], roots: &[u32], sizes: &[u32]) -> Counts {
    let mut is_live: Vec<bool> = vec![false; graph.len()];
    let mut pending: Vec<u32> = roots.to_vec();
    while let Some(number) = pending.pop() {
        if !std::mem::replace(&mut is_live[number as usize], true) {
            pending.extend(&graph[number as usize]);
        }
    }
    let live = sizes.iter().zip(is_live).filter(|&(_, is_live): &(_, bool)| is_live);
    live.map(|(&bytes, _): (&u32, _)| Counts { marked: 1, scanned: 1, bytes: bytes.into() }).sum()
}
