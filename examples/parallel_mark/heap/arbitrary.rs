//! Random snapshots whose answer is known, for property tests of the reader and the marker.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

/// A snapshot's text, and what a marker must find in it.
#[derive(Clone, Debug)]
pub struct Sample {
    pub json: String,
    /// Live objects, and their bytes.
    pub reachable: (u64, u64),
}

#[derive(Clone, Debug)]
struct Node {
    size: u64,
    edges: Vec<Edge>,
}

#[derive(Clone, Debug)]
struct Edge {
    kind: &'static str,
    target: usize,
}

const EDGE_KINDS: [&str; 4] = ["element", "property", "internal", "weak"];

/// The same cases on every run, and no file of failures.
pub fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Graphs with weak edges, cycles and garbage, with their keys, fields and kinds in any order.
pub fn snapshots() -> impl Strategy<Value = Sample> {
    let shuffled = |names: &[&'static str]| Just(names.to_vec()).prop_shuffle();
    (
        graphs(),
        shuffled(&["snapshot", "nodes", "edges", "strings"]),
        shuffled(&["type", "id", "self_size", "edge_count"]),
        shuffled(&["type", "name_or_index", "to_node"]),
        shuffled(&EDGE_KINDS),
    )
        .prop_map(|(nodes, keys, node_fields, edge_fields, kinds)| Sample {
            json: to_json(&nodes, &keys, &node_fields, &edge_fields, &kinds),
            reachable: reachable(&nodes),
        })
}

fn graphs() -> impl Strategy<Value = Vec<Node>> {
    (1..100_usize).prop_flat_map(|count| {
        let edge = (prop::sample::select(&EDGE_KINDS[..]), 0..count)
            .prop_map(|(kind, target)| Edge { kind, target });
        let size = prop_oneof![9 => 0..200_u64, 1 => 0..1_u64 << 40];
        let edges = prop_oneof![19 => vec(edge.clone(), 0..5), 1 => vec(edge, 0..40)];
        vec((size, edges).prop_map(|(size, edges)| Node { size, edges }), count)
    })
}

/// Spreads liveness until nothing changes: slow, but unlike any walk under test.
fn reachable(nodes: &[Node]) -> (u64, u64) {
    let mut live = std::collections::BTreeSet::from([0]);
    loop {
        let before = live.clone();
        let edges = before.iter().flat_map(|&index: &usize| &nodes[index].edges);
        live.extend(edges.filter(|e| e.kind != "weak").map(|e| e.target));
        if live == before {
            return (live.len() as u64, live.iter().map(|&i| nodes[i].size).sum());
        }
    }
}

fn to_json(
    nodes: &[Node],
    keys: &[&str],
    node_fields: &[&str],
    edge_fields: &[&str],
    kinds: &[&str],
) -> String {
    const UNUSED: u64 = 7;
    let edges = || nodes.iter().flat_map(|node| &node.edges);
    let node_numbers = nodes.iter().flat_map(|node| {
        node_fields.iter().map(|&field| match field {
            "self_size" => node.size,
            "edge_count" => node.edges.len() as u64,
            _ => UNUSED,
        })
    });
    let edge_numbers = edges().flat_map(|edge| {
        edge_fields.iter().map(|&field| match field {
            "type" => kinds.iter().position(|&kind| kind == edge.kind).unwrap() as u64,
            "to_node" => (edge.target * node_fields.len()) as u64,
            _ => UNUSED,
        })
    });
    let edge_types = edge_fields.iter().map(|&field| match field {
        "type" => json!(kinds),
        _ => json!("number"),
    });
    let parts = json!({
        "snapshot": {
            "meta": {
                "node_fields": node_fields,
                "edge_fields": edge_fields,
                "edge_types": Vec::from_iter(edge_types),
            },
            "node_count": nodes.len(),
            "edge_count": edges().count(),
        },
        "nodes": Vec::from_iter(node_numbers),
        "edges": Vec::from_iter(edge_numbers),
        "strings": ["", "text"],
    });
    let members = keys.iter().map(|&key| format!("{key:?}:{}", parts[key]));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}
