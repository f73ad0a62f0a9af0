//! The `snapshot` part of a file, which says how to read the rest. V8 versions differ in it.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::MAX_EDGES;
use super::json::{Names, Object};
use super::numbers::Whole;
use crate::heap::MAX_OBJECTS;

/// Checked as soon as it is parsed, so a bad header doesn't wait for a long file to end.
#[derive(Deserialize)]
#[serde(try_from = "Object<RawHeader>")]
pub struct Header {
    pub nodes: Layout,
    pub edges: Layout,
    /// The `type` of a weak edge. Julia's snapshots have none.
    pub weak: Option<u64>,
}

/// How a flat array of numbers divides into rows, one for each node or edge.
pub struct Layout {
    /// `node` or `edge`, for messages.
    pub noun: &'static str,
    /// Numbers in a row.
    pub width: usize,
    /// A node's `self_size` and `edge_count`, or an edge's `type` and `to_node`.
    pub fields: [Field; 2],
    claimed_rows: Option<u64>,
    max_rows: u32,
}

pub struct Field {
    pub name: &'static str,
    pub column: usize,
}

#[derive(Deserialize)]
struct RawHeader {
    meta: Object<Meta>,
    node_count: Option<Whole>,
    edge_count: Option<Whole>,
}

#[derive(Deserialize)]
struct Meta {
    node_fields: Names,
    edge_fields: Names,
    edge_types: Names,
}

impl TryFrom<Object<RawHeader>> for Header {
    type Error = anyhow::Error;

    fn try_from(Object(raw): Object<RawHeader>) -> Result<Self> {
        let Object(meta) = raw.meta;
        let nodes: Layout = Layout::new(
            "node",
            &meta.node_fields,
            ["self_size", "edge_count"],
            raw.node_count,
            MAX_OBJECTS,
        )?;
        let edges: Layout =
            Layout::new("edge", &meta.edge_fields, ["type", "to_node"], raw.edge_count, MAX_EDGES)?;
        let [kind, _]: &[Field; 2] = &edges.fields;
        let kinds: Option<&Names> = meta.edge_types.items().get(kind.column);
        let kinds: Option<&Names> = kinds.filter(|kinds: &&Names| !kinds.items().is_empty());
        let kinds: &Names = kinds.context("`edge_types` lacks the list of names for `type`")?;
        let weak: Option<u64> = kinds.position("weak").map(|weak: usize| weak as u64);
        Ok(Self { nodes, edges, weak })
    }
}

impl Layout {
    fn new(
        noun: &'static str,
        names: &Names,
        [first, second]: [&'static str; 2],
        claimed_rows: Option<Whole>,
        max_rows: u32,
    ) -> Result<Self> {
        let field = |name| {
            let field = names.position(name).map(|column| Field { name, column });
            field.with_context(|| format!("`{noun}_fields` lacks `{name}`"))
        };
        let claimed_rows: Option<u64> = claimed_rows
            .map(|Whole(rows)| {
                rows.with_context(|| {
                    format!("`{noun}_count` is not a whole number from 0 to {max_rows}")
                })
            })
            .transpose()?;
        let layout: Layout = Self {
            noun,
            width: names.items().len(),
            fields: [field(first)?, field(second)?],
            claimed_rows,
            max_rows,
        };
        layout.check_limit(claimed_rows.unwrap_or(0))?;
        Ok(layout)
    }

    /// The rows in an array of `numbers`, if that agrees with the header.
    pub fn count_rows(&self, numbers: u64) -> Result<u64> {
        let (noun, width): (&str, u64) = (self.noun, self.width as u64);
        ensure!(
            numbers.is_multiple_of(width),
            "`{noun}s` holds {numbers} numbers, not a multiple of the {width} `{noun}_fields`"
        );
        let rows: u64 = numbers / width;
        if let Some(claimed) = self.claimed_rows {
            ensure!(claimed == rows, "`{noun}_count` is {claimed}, but `{noun}s` holds {rows}");
        }
        self.check_limit(rows)?;
        Ok(rows)
    }

    fn check_limit(&self, rows: u64) -> Result<()> {
        let Self { noun, max_rows, .. } = *self;
        ensure!(rows <= max_rows.into(), "{rows} {noun}s are more than the limit of {max_rows}");
        Ok(())
    }
}
