//! Reads the `.heapsnapshot` files of Node.js, Chrome and Julia, in one pass, so a pipe works too.
//!
//! An object is live if it is reached from node 0 over edges that are not weak. Its `self_size`,
//! which must be under 2⁵³, counts as bytes scanned. The order of keys and fields, white space, a
//! byte order mark and lone surrogates make no difference.

mod header;
mod json;
mod numbers;
mod tables;
#[cfg(test)]
mod tests;

use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytes;
use serde_json::error::Category;

use super::Heap;
use super::progress::Progress;
use json::Object;
use tables::Tables;

/// The most edges in a snapshot, weak ones included.
const MAX_EDGES: u32 = 1_000_000_000;
/// The longest snapshot. This ends an endless stream that keeps looking like JSON.
const MAX_GIB: u64 = 16;
const MAX_BYTES: u64 = MAX_GIB << 30;

/// Loads a snapshot, without its weak edges.
///
/// Printed with `{:#}`, an error is one line that names the file and the cause.
pub fn load(path: &Path) -> Result<Heap> {
    read_file(path).with_context(|| format!("cannot load {}", printable(&path.to_string_lossy())))
}

fn read_file(path: &Path) -> Result<Heap> {
    let file: File = File::open(path)?;
    let metadata: Metadata = file.metadata()?;
    let length: Option<u64> = metadata.is_file().then_some(metadata.len());
    check_length(length.unwrap_or(0))?;
    read(Progress::new(file, length))
}

/// As [`load`], from any source, and without a progress bar.
pub fn read(input: impl Read) -> Result<Heap> {
    let mut input = input.take(MAX_BYTES + 1);
    let tables: Result<Tables> = parse(&mut input);
    // This comes first, because to the parser an input that reached the limit looks cut off.
    check_length(MAX_BYTES + 1 - input.limit())?;
    tables?.to_heap()
}

fn check_length(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "the file is longer than the limit of {MAX_GIB} GiB");
    Ok(())
}

fn parse(input: impl Read) -> Result<Tables> {
    let mut text = BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(input));
    ensure!(!text.fill_buf()?.is_empty(), "the file is empty");
    let Object(tables) = serde_json::from_reader(text).map_err(explain)?;
    Ok(tables)
}

fn explain(error: serde_json::Error) -> anyhow::Error {
    let cause: &str = match error.classify() {
        Category::Io => return std::io::Error::from(error).into(),
        Category::Eof => "the file is cut off",
        Category::Syntax if (error.line(), error.column()) == (1, 1) => {
            return anyhow!("not a V8 heap snapshot: it is not JSON (if compressed, unpack it)");
        }
        Category::Syntax => "not a V8 heap snapshot: its JSON is broken",
        Category::Data => "not a usable V8 heap snapshot",
    };
    anyhow!("{cause}: {}", printable(&shorten(error.to_string())))
}

/// The parser quotes a misplaced string in full. Both ends say more than its middle does.
fn shorten(message: String) -> String {
    const KEPT: usize = 80;
    let head: Option<(usize, char)> = message.char_indices().nth(KEPT);
    let tail: Option<(usize, char)> = message.char_indices().nth_back(KEPT);
    match (head, tail) {
        (Some((head, _)), Some((tail, _))) if head < tail => {
            format!("{}...{}", &message[..head], &message[tail..])
        }
        _ => message,
    }
}

/// Escapes what would break the line or steer a terminal.
fn printable(text: &str) -> String {
    let mut line: String = String::new();
    for character in text.chars() {
        if character.is_control() {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}
