//! Cuts a stream into JSON objects, however they are laid out, in bounded memory.

use std::collections::VecDeque;
use std::io::Read;

use anyhow::{Result, anyhow, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use serde::de::IgnoredAny;

use super::entry::{Entry, first_value};

/// The largest record that is read. 32 workers with 4096 spans each take about 10 MiB.
const MAX_RECORD_BYTES: usize = 64 << 20;

/// An object that straddles the end of the buffer is parsed again, so a read should hold many.
const READ_BYTES: usize = 256 << 10;

/// More than a read holds of the smallest records. It bounds the memory for lines such as `{}`.
const LINES_AT_ONCE: usize = 512;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How files begin that are taken for runs, and what they are.
const MISTAKES: [(&[u8], &str); 9] = [
    (b"gc=", "this is a log of lines; store a run with MARK_STATS=run=FILE"),
    (b"FLR\0", "this is a JFR file; store a run with MARK_STATS=run=FILE"),
    (b"\x1f\x8b", "this is compressed; pipe it through zcat"),
    (b"\x28\xb5\x2f\xfd", "this is compressed; pipe it through zstdcat"),
    (b"\xfd7zXZ", "this is compressed with xz; pipe it through xzcat"),
    (b"BZh", "this is compressed with bzip2; pipe it through bzcat"),
    (b"\x04\x22\x4d\x18", "this is compressed with lz4; pipe it through lz4cat"),
    (b"PK\x03\x04", "this is a zip archive; pipe it through unzip -p"),
    (b"[", "this is a JSON array, not a run; if it holds records, pipe it through jq -c '.[]'"),
];

pub struct Values {
    reader: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// Where in `buffer` the next object is looked for, and that place in the input, from 1.
    position: usize,
    line: usize,
    column: usize,
    is_drained: bool,
    /// The entries that come next in `buffer`, and their lengths.
    parsed: VecDeque<(Entry, usize)>,
}

impl Values {
    pub fn new(reader: impl Read + Send + 'static) -> Self {
        let decoder =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        Self {
            reader: Box::new(decoder),
            buffer: Vec::new(),
            position: 0,
            line: 1,
            column: 1,
            is_drained: false,
            parsed: VecDeque::new(),
        }
    }

    /// The next entry, and the line that it begins on.
    pub fn next(&mut self) -> Result<Option<(usize, Entry)>> {
        loop {
            self.skip_blanks();
            let line: usize = self.line;
            if let Some((entry, length)) = self.parsed.pop_front() {
                self.advance(length);
                return Ok(Some((line, entry)));
            }
            if self.rest().len() < READ_BYTES / 16 && !self.is_drained {
                self.read_more()?;
                continue;
            }
            if self.rest().is_empty() {
                return Ok(None);
            }
            self.check_opening()?;
            let error: serde_json::Error = match Entry::parse(self.rest()) {
                Ok((entries, length)) => {
                    self.parsed.extend(with_lengths(entries, length));
                    continue;
                }
                Err(error) if error.is_eof() && !self.is_drained => {
                    self.read_more()?;
                    continue;
                }
                Err(error) => error,
            };
            // Part of an object may look like a wrong one, so first see whether it is whole.
            match first_value::<IgnoredAny>(without_padding(self.rest())) {
                Ok(_) => return Err(self.placed(&error, "")),
                Err(error) if !error.is_eof() => return Err(self.placed(&error, "not JSON: ")),
                Err(_) if !self.is_drained => self.read_more()?,
                // The rest of a cut record's line is gone, and it has swallowed the next line.
                Err(_) if memchr::memmem::find(self.rest(), b"\n{\"").is_some() => {
                    bail!("line {line}: this record is cut short, and more follows it")
                }
                Err(_) => {
                    self.position = self.buffer.len();
                    return Ok(Some((line, Entry::Cut)));
                }
            }
        }
    }

    /// Whether the next entry is ready.
    pub fn has_parsed_more(&self) -> bool {
        !self.parsed.is_empty()
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.position..]
    }

    /// Files that were joined may each have brought a byte order mark, and a crash leaves zeros.
    fn skip_blanks(&mut self) {
        let mut rest: &[u8] = self.rest().trim_ascii_start();
        while let Some(after) = rest.strip_prefix(BYTE_ORDER_MARK).or(rest.strip_prefix(b"\0")) {
            rest = after.trim_ascii_start();
        }
        self.advance(self.rest().len() - rest.len());
    }

    fn advance(&mut self, length: usize) {
        let passed: &[u8] = &self.buffer[self.position..][..length];
        self.column += length;
        for at in memchr::memchr_iter(b'\n', passed) {
            (self.line, self.column) = (self.line + 1, length - at);
        }
        self.position += length;
    }

    /// At least doubles what is held, so that parsing an object again and again stays linear.
    fn read_more(&mut self) -> Result<()> {
        self.buffer.drain(..self.position);
        self.position = 0;
        let held: usize = self.buffer.len();
        if held >= MAX_RECORD_BYTES {
            bail!("line {}: this record is over the limit of {} MiB", self.line, held >> 20);
        }
        let wanted: usize = held.max(READ_BYTES).min(MAX_RECORD_BYTES - held);
        self.buffer.reserve_exact(wanted);
        let read: usize = self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)?;
        self.is_drained = read < wanted;
        // Not at first, so that the many files that are opened only to be sorted stay small.
        if self.line > 2 {
            self.parsed = entries_on_lines(&self.buffer);
        }
        Ok(())
    }

    fn check_opening(&self) -> Result<()> {
        let rest: &[u8] = self.rest();
        // Big-endian text looks the same here, as its first zero has been skipped.
        if matches!(rest, [b'{', 0, 1..=u8::MAX, 0, ..]) {
            let cure: &str = "save it as UTF-8, or with a byte order mark";
            bail!("line {}: this is UTF-16 with no byte order mark; {cure}", self.line);
        }
        if rest.starts_with(b"{") {
            return Ok(());
        }
        if let Some((_, mistake)) =
            MISTAKES.iter().find(|(start, _): &&(&[u8], _)| rest.starts_with(start))
        {
            bail!("line {}: {mistake}", self.line);
        }
        let found = rest.iter().take(20).take_while(|&&byte: &&u8| byte != b'\n' && byte != b'\r');
        let found: String =
            String::from_utf8_lossy(&found.copied().collect::<Vec<_>>()).into_owned();
        bail!("line {}, column {}: expected a record, found {found:?}", self.line, self.column)
    }

    /// Moves the error's place from the object to the file.
    fn placed(&self, error: &serde_json::Error, prefix: &str) -> anyhow::Error {
        let (line, column): (usize, usize) = (error.line(), error.column());
        let message: String = error.to_string();
        let cause: &str = message.trim_end_matches(&format!(" at line {line} column {column}"));
        let first: usize = self.line;
        match line {
            0 => anyhow!("line {first}: {prefix}{cause}"),
            1 => anyhow!("line {first}, column {}: {prefix}{cause}", self.column + column - 1),
            _ => anyhow!(
                "line {}, column {column}: {prefix}{cause}, in the record from line {first}",
                first + line - 1
            ),
        }
    }
}

/// Parses on every core for as long as each line is one object, as in a run that nobody re-saved.
fn entries_on_lines(bytes: &[u8]) -> VecDeque<(Entry, usize)> {
    let mut start: usize = 0;
    let lines = memchr::memchr_iter(b'\n', bytes)
        .map(|end: usize| bytes[std::mem::replace(&mut start, end)..end].trim_ascii())
        .filter(|line: &&[u8]| !line.is_empty())
        .take_while(|line: &&[u8]| line.starts_with(b"{") && line.ends_with(b"}"))
        .take(LINES_AT_ONCE);
    // Checking a line's UTF-8 once is much faster than checking each of its strings.
    let record = |line: &[u8]| serde_json::from_str(str::from_utf8(line).ok()?).ok();
    let parse = |line: &[u8]| match record(line) {
        Some(record) => Some((vec![Entry::Record(record)], line.len())),
        None => Entry::parse(line).ok().filter(|&(_, length): &(_, usize)| length == line.len()),
    };
    let entries: Vec<_> = lines.collect::<Vec<_>>().into_par_iter().map(parse).collect();
    let objects = entries.into_iter().map_while(|object: Option<(Vec<Entry>, usize)>| object);
    objects
        .flat_map(|(entries, length): (Vec<Entry>, usize)| with_lengths(entries, length))
        .collect()
}

/// The last entry of an object takes all its `length`.
fn with_lengths(entries: Vec<Entry>, length: usize) -> impl Iterator<Item = (Entry, usize)> {
    let lengths = std::iter::repeat_n(0, entries.len().saturating_sub(1)).chain([length]);
    entries.into_iter().zip(lengths)
}

/// An editor ends a cut line with a newline, and a crash may leave zeros after it.
fn without_padding(bytes: &[u8]) -> &[u8] {
    let last: Option<usize> =
        bytes.iter().rposition(|&byte| byte != 0 && !byte.is_ascii_whitespace());
    &bytes[..last.map_or(0, |last: usize| last + 1)]
}
