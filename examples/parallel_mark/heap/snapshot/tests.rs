use std::io::{self, Read};

use fastrand::Rng;
use proptest::prelude::*;

use super::load;
use crate::heap::{ObjectId, arbitrary, read};

/// The root holds node 1, which holds node 2 and, weakly, node 3. Node 2 points back at the root.
const SMALL: &str = r#"{"snapshot":{"meta":{
"node_fields":["id","self_size","edge_count"],
"edge_fields":["type","name_or_index","to_node"],
"edge_types":[["element","weak"],"string_or_number","node"]},
"node_count":4,"edge_count":4},
"nodes":[71,1,1, 72,20,2, 73,300,1, 74,4000,0],
"edges":[0,81,3, 0,82,6, 1,83,9, 0,84,0],
"strings":["text"]}"#;
const SMALL_LIVE: (u64, u64) = (3, 321);

fn edited(from: &str, to: &str) -> String {
    assert!(SMALL.contains(from), "{from} is not in the sample");
    SMALL.replace(from, to)
}

fn live(file: impl AsRef<[u8]>) -> (u64, u64) {
    read(file.as_ref()).unwrap().reachable()
}

#[track_caller]
fn assert_names(error: anyhow::Error, cause: &str) {
    let line = format!("{error:#}");
    assert!(line.contains(cause), "{line:?} lacks {cause:?}");
    assert!(!line.contains(char::is_control) && line.len() < 1000, "{line:?}");
}

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, cause: &str) {
    assert_names(read(file.as_ref()).unwrap_err(), cause);
}

proptest! {
    #![proptest_config(arbitrary::config())]

    #[test]
    fn any_graph_in_any_order_of_keys_and_fields_is_read(sample in arbitrary::snapshots()) {
        prop_assert_eq!(live(&sample.json), sample.reachable);
    }
}

#[test]
fn an_object_that_is_held_only_weakly_is_garbage() {
    let heap = read(SMALL.as_bytes()).unwrap();
    assert_eq!(heap.object_count(), 4);
    assert_eq!(heap.reachable(), SMALL_LIVE);
}

#[test]
fn with_no_weak_type_as_in_julias_snapshots_every_edge_is_strong() {
    assert_eq!(live(edited("\"weak\"", "\"hidden\"")), (4, 4321));
    assert_refused(edited(r#"["element","weak"],"#, ""), "lacks the list of names");
}

#[test]
fn white_space_and_byte_order_marks_change_nothing() {
    assert_eq!(live(edited(",", " ,\r\n\t")), SMALL_LIVE);
    let marked = format!("\u{feff}{SMALL}");
    assert_eq!(live(&marked), SMALL_LIVE);
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(to_bytes));
        assert_eq!(live(utf16), SMALL_LIVE);
    }
}

#[test]
fn lone_surrogates_change_nothing() {
    for name in ["text", "strings", "id", "element", "string_or_number"] {
        for surrogate in [r#""\uD800""#, r#""\uDC00x""#, r#""\uD800\n""#] {
            assert_eq!(live(edited(&format!("{name:?}"), surrogate)), SMALL_LIVE);
        }
    }
    assert_eq!(live(edited("{", r#"{"\uD800":{"\uD800":"\uD800"},"#)), SMALL_LIVE);
}

#[test]
fn the_counts_in_the_header_are_optional() {
    assert_eq!(live(edited(",\n\"node_count\":4,\"edge_count\":4", "")), SMALL_LIVE);
}

#[test]
fn a_count_in_the_header_is_a_whole_number_however_it_is_written() {
    assert_eq!(live(edited(":4", ":4.0")), SMALL_LIVE);
    for count in [":-4", ":4.5", ":1e30"] {
        assert_refused(edited(":4", count), "`node_count` is not a whole number");
    }
}

#[test]
fn an_unused_field_may_hold_any_number() {
    for number in ["-1", "0.5", "1e300", "18446744073709551615", "99999999999999999999999"] {
        assert_eq!(live(edited("72", number)), SMALL_LIVE);
        assert_eq!(live(edited("82", number)), SMALL_LIVE);
    }
}

#[test]
fn a_size_is_exact_up_to_the_limit() {
    for size in [0, 126, 127, 128, 1 << 32, (1 << 53) - 1] {
        assert_eq!(live(edited("300", &size.to_string())), (3, 21 + size));
    }
    assert_eq!(live(edited("300", "3.0e2")), SMALL_LIVE);
    for size in ["-1", "0.5", "9007199254740992", "1e30"] {
        assert_refused(edited("300", size), "`self_size` of node 2 is not a whole number");
    }
}

#[test]
fn sizes_whose_sum_would_wrap_are_refused() {
    let nodes = format!("4000,0{}", ",0,9007199254740991,0".repeat(2048));
    let file = edited("4000,0", &nodes).replace("\"node_count\":4,", "");
    assert_refused(file, "sizes add up to more than the limit");
}

#[test]
fn a_file_that_ends_early_is_called_empty_or_cut_off() {
    assert_refused("", "empty");
    assert_refused("\u{feff}", "empty");
    for length in 1..SMALL.len() {
        assert_refused(&SMALL[..length], "cut off");
    }
}

#[test]
fn a_foreign_file_is_refused() {
    assert_refused(b"\x1f\x8b\x08\x00", "if compressed, unpack it");
    assert_refused("<html>", "not JSON");
    assert_refused("[1,2,3]", "expected a JSON object");
    assert_refused(r#"{"name":"app"}"#, "missing field `snapshot`");
    assert_refused(SMALL.repeat(2), "trailing characters");
    assert_refused(edited("strings", "nodes"), "duplicate field `nodes`");
    assert_refused(edited("[\"element\"", &"[".repeat(100_000)), "recursion limit");
    assert_names(read(io::repeat(0)).unwrap_err(), "not JSON");
}

#[test]
fn a_header_that_lacks_a_name_says_which() {
    for name in ["self_size", "type", "to_node"] {
        assert_refused(edited(&format!("{name:?}"), "\"x\""), &format!("lacks `{name}`"));
    }
}

#[test]
fn an_edge_must_point_at_a_node_even_if_it_is_weak() {
    assert_refused(edited("82,6", "82,12"), "edge 1 points outside the nodes");
    assert_refused(edited("83,9", "83,12"), "edge 2 points outside the nodes");
    assert_refused(edited("82,6", "82,7"), "edge 1 points into the middle");
    assert_refused(edited("82,6", "82,-3"), "`to_node` of edge 1");
}

#[test]
fn counts_that_disagree_with_the_arrays_are_refused() {
    for (from, to, cause) in [
        ("node_count\":4", "node_count\":5", "`node_count` is 5, but `nodes` holds 4"),
        ("edge_count\":4", "edge_count\":3", "`edge_count` is 3, but `edges` holds 4"),
        ("4000,0", "4000", "`nodes` holds 11 numbers"),
        ("84,0", "84,0,0", "`edges` holds 13 numbers"),
        ("300,1", "300,0", "add up to 3, but `edges` holds 4"),
        ("4000,0", "4000,1", "more than the 4 in `edges`"),
        ("300,1", "300,9007199254740991", "more than the 4 in `edges`"),
    ] {
        assert_refused(edited(from, to), cause);
    }
}

#[test]
fn a_snapshot_needs_a_root() {
    let file = edited("71,1,1, 72,20,2, 73,300,1, 74,4000,0", "");
    assert_refused(file.replace("node_count\":4", "node_count\":0"), "no root");
}

#[test]
fn a_count_past_its_limit_is_refused_before_the_arrays_are_read() {
    for (key, limit) in [("node_count", 100_000_000), ("edge_count", 1_000_000_000)] {
        let file = edited(&format!("{key}\":4"), &format!("{key}\":{}", limit + 1));
        let (header, _) = file.split_once("\"nodes\"").unwrap();
        assert_refused(header, &format!("more than the limit of {limit}"));
    }
}

#[test]
fn a_misplaced_string_is_quoted_briefly_and_safely() {
    let string = format!("\"{}\"", r"é\n\u001b".repeat(10_000));
    assert_refused(edited("300", &string), "expected a number at line 6");
}

#[test]
fn a_failed_read_keeps_its_cause() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }
    let input = SMALL.as_bytes()[..50].chain(Failing);
    assert_names(read(input).unwrap_err(), "the disk is gone");
}

#[test]
fn loading_names_the_file_that_failed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.heapsnapshot");
    std::fs::write(&path, SMALL).unwrap();
    assert_eq!(load(&path).unwrap().reachable(), SMALL_LIVE);

    std::fs::write(&path, "").unwrap();
    assert_names(load(&path).unwrap_err(), "app.heapsnapshot: the file is empty");
    assert_names(load(folder.path()).unwrap_err(), "cannot load");
    assert_names(load(&folder.path().join("a\nb")).unwrap_err(), r"a\nb");
}

fn corrupt(file: &mut Vec<u8>, rng: &mut Rng) {
    const TOKENS: [&str; 14] = [
        "",
        "-",
        "0",
        "3",
        ",",
        "\"",
        "[",
        "]",
        "{",
        "null",
        "e99",
        r"\uD800",
        "4294967296",
        "18446744073709551615",
    ];
    let start = rng.usize(..=file.len());
    let end = file.len().min(start + rng.usize(..12));
    let (replaced, bytes) = match rng.u32(..8) {
        0 => (start..file.len(), vec![]),
        1 => (start..end, vec![rng.u8(..)]),
        2 => (start..start, file[start..end].to_vec()),
        3 => (start..end, rng.choice(TOKENS).unwrap().into()),
        4 => (start..start, rng.choice(TOKENS).unwrap().into()),
        // Another digit keeps the JSON valid, and so reaches the checks behind the parser.
        _ => match (start..file.len()).find(|&at| file[at].is_ascii_digit()) {
            Some(at) => (at..at + 1, vec![rng.u8(b'0'..=b'9')]),
            None => return,
        },
    };
    file.splice(replaced, bytes);
}

/// Set `HEAP_FUZZ_ROUNDS` for a longer run.
#[test]
fn a_corrupted_file_gives_one_line_or_a_sound_heap() {
    let rounds = std::env::var("HEAP_FUZZ_ROUNDS")
        .map_or(5000, |rounds| rounds.parse().expect("HEAP_FUZZ_ROUNDS is a number"));
    let marked = format!("\u{feff}{SMALL}");
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let uncounted = edited("_count\":4", "_other\":4");
    let originals: [Vec<u8>; 4] = [SMALL.into(), marked.into(), utf16, uncounted.into()];
    for round in 0..rounds {
        let mut rng = Rng::with_seed(round);
        let mut file = rng.choice(&originals).unwrap().clone();
        for _ in 0..rng.u32(1..=3) {
            corrupt(&mut file, &mut rng);
        }
        let outcome = std::panic::catch_unwind(|| match read(&file[..]) {
            Ok(heap) => {
                for id in (0..heap.object_count() as u32).map(ObjectId::new) {
                    let mut targets = heap.references(id).iter().map(|r| r.load().index());
                    assert!(targets.all(|target| target < heap.object_count()));
                }
                assert!(heap.reachable().0 > 0);
            }
            Err(error) => assert_names(error, ""),
        });
        assert!(outcome.is_ok(), "round {round}: {}", file.escape_ascii());
    }
}
