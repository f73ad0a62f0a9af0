//! Checks a snapshot's tables of nodes and edges against each other, and makes a heap of them.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::header::{Field, Header, Layout};
use super::numbers::{MAX_WHOLE, Numbers};
use crate::heap::{Heap, HeapBuilder, ObjectId};

/// The parts of a file that matter. The parser skips the others without keeping them.
#[derive(Deserialize)]
pub struct Tables {
    snapshot: Header,
    nodes: Numbers,
    /// Node 0's edges, then node 1's, and so on.
    edges: Numbers,
}

impl Tables {
    pub fn to_heap(&self) -> Result<Heap> {
        let header: &Header = &self.snapshot;
        let node_count: u64 = header.nodes.count_rows(self.nodes.count())?;
        let edge_count: u64 = header.edges.count_rows(self.edges.count())?;
        ensure!(node_count > 0, "`nodes` is empty, so there is no root");

        let mut nodes = Rows::new(&header.nodes, self.nodes.iter());
        let mut edges = Rows::new(&header.edges, self.edges.iter());
        let mut heap: HeapBuilder = HeapBuilder::default();
        let mut targets: Vec<ObjectId> = Vec::new();
        let mut total_bytes: u64 = 0_u64;
        for _ in 0..node_count {
            let [size, own_edges]: [u64; 2] = nodes.next_row()?;
            total_bytes = total_bytes
                .checked_add(size)
                .context("the nodes' sizes add up to more than the limit of 2^64 - 1 bytes")?;
            ensure!(
                own_edges <= edge_count - edges.rows_read,
                "the nodes' edge counts add up to more than the {edge_count} in `edges`"
            );
            for _ in 0..own_edges {
                let edge: u64 = edges.rows_read;
                let [kind, offset]: [u64; 2] = edges.next_row()?;
                let target: ObjectId = self.node_at(offset, edge)?;
                if Some(kind) != header.weak {
                    targets.push(target);
                }
            }
            heap.push(size, targets.drain(..));
        }
        ensure!(
            edges.rows_read == edge_count,
            "the nodes' edge counts add up to {}, but `edges` holds {edge_count}",
            edges.rows_read
        );
        Ok(heap.finish())
    }

    /// An edge's `to_node` is an offset into the numbers of `nodes`, not an index.
    fn node_at(&self, offset: u64, edge: u64) -> Result<ObjectId> {
        let (numbers, width): (u64, u64) = (self.nodes.count(), self.snapshot.nodes.width as u64);
        ensure!(
            offset < numbers,
            "edge {edge} points outside the nodes: `to_node` is {offset}, \
             but `nodes` holds {numbers} numbers"
        );
        ensure!(
            offset.is_multiple_of(width),
            "edge {edge} points into the middle of a node: `to_node` is {offset}, \
             not a multiple of {width}"
        );
        Ok(ObjectId::new(u32::try_from(offset / width)?))
    }
}

/// Picks the two fields that matter out of each row.
struct Rows<'a, I> {
    layout: &'a Layout,
    numbers: I,
    rows_read: u64,
}

impl<'a, I: Iterator<Item = Option<u64>>> Rows<'a, I> {
    fn new(layout: &'a Layout, numbers: I) -> Self {
        Self { layout, numbers, rows_read: 0 }
    }

    /// The caller has counted the rows, and asks for no more than there are.
    fn next_row(&mut self) -> Result<[u64; 2]> {
        let Layout { noun, width, fields, .. } = self.layout;
        let row: u64 = self.rows_read;
        let mut values: [u64; 2] = [0; 2];
        for (column, number) in self.numbers.by_ref().take(*width).enumerate() {
            if let Some(index) = fields.iter().position(|field: &Field| field.column == column) {
                values[index] = number.with_context(|| {
                    let name: &str = fields[index].name;
                    format!("`{name}` of {noun} {row} is not a whole number from 0 to {MAX_WHOLE}")
                })?;
            }
        }
        self.rows_read += 1;
        Ok(values)
    }
}
