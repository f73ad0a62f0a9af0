//! Version 2.0 of the file's layout, in the machine's byte order.
//!
//! ```text
//! word  prologue                             entry
//! 0     magic, order, version, accessible    length, offset of the name
//! 1     bytes used, overflow                 vector length, type, flags, units, variability
//! 2     modification time                    offset of the data, the name's first 4 bytes
//! 3     offset of the first entry, entries   the rest of the name, NUL, data, padding
//! ```
//!
//! Readers take no lock, so every change is one store of an aligned 8-byte word.

use std::fmt::Display;
use std::iter::repeat_with;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

const WORD: usize = size_of::<u64>();
const PROLOGUE_BYTES: usize = 32;
const NAME_OFFSET: usize = 20;
const SIGNATURE: [u8; WORD] =
    [0xCA, 0xFE, 0xC0, 0xC0, cfg!(target_endian = "little") as u8, 2, 0, 1];

/// What a value means: its units and its variability, as the format numbers them.
#[derive(Clone, Copy)]
pub(super) struct Meaning([u8; 2]);

impl Meaning {
    pub(super) const PLAIN: Self = Self([1, 3]);
    pub(super) const BYTES: Self = Self([2, 2]);
    pub(super) const TICKS: Self = Self([3, 2]);
    pub(super) const EVENTS: Self = Self([4, 2]);
    const STRING: Self = Self([5, 1]);
    pub(super) const HERTZ: Self = Self([6, 1]);
}

/// Is told each counter's name, meaning and value, if it has one: always the same counters, in the
/// same order. A name is formatted only when its entry is made.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&dyn Display, Meaning, Option<u64>);

/// Knows where the entries of a file are.
pub(super) struct Entries {
    /// For each counter, the word that holds its value, once it has an entry.
    places: Box<[Option<usize>]>,
    end: End,
}

/// Where the next entry goes.
struct End {
    words: usize,
    entries: usize,
}

impl Entries {
    /// The first image of a file, with room for the counters that have no value yet.
    pub(super) fn lay_out(
        strings: &[(&str, String)],
        counters: impl Fn(Visit<'_>),
    ) -> (Self, Vec<u8>) {
        let strings: Vec<_> = strings.iter().map(|(name, text)| string(name, text)).collect();
        let mut bytes = PROLOGUE_BYTES + strings.iter().map(Vec::len).sum::<usize>();
        let mut places = Vec::new();
        counters(&mut |name, meaning, _| {
            bytes += number(&name.to_string(), meaning, 0).len();
            places.push(None);
        });

        let words: Vec<_> = repeat_with(AtomicU64::default).take(bytes / WORD).collect();
        words[0].store(u64::from_ne_bytes(SIGNATURE), Relaxed);
        let mut end = End { words: PROLOGUE_BYTES / WORD, entries: 0 };
        strings.iter().for_each(|entry| end.append(&words, entry));
        let mut entries = Self { places: places.into(), end };
        entries.update(&words, counters);
        (entries, words.into_iter().flat_map(|word| word.into_inner().to_ne_bytes()).collect())
    }

    /// Stores each counter that has a value, in a new entry if that is its first.
    pub(super) fn update(&mut self, words: &[AtomicU64], counters: impl FnOnce(Visit<'_>)) {
        let mut places = self.places.iter_mut();
        counters(&mut |name, meaning, value| {
            let (Some(place), Some(value)) = (places.next(), value) else { return };
            // Readers take it as signed.
            let value = value.min(i64::MAX.cast_unsigned());
            if let Some(word) = *place {
                words[word].store(value, Relaxed);
            } else {
                self.end.append(words, &number(&name.to_string(), meaning, value));
                *place = Some(self.end.words - 1);
            }
        });
    }
}

impl End {
    fn append(&mut self, words: &[AtomicU64], entry: &[u8]) {
        // A reader sees an entry as soon as its length is not 0, so the first word goes last.
        let (chunks, _) = entry.as_chunks();
        for (word, chunk) in words[self.words..].iter().zip(chunks).rev() {
            word.store(u64::from_ne_bytes(*chunk), Release);
        }
        self.words += chunks.len();
        self.entries += 1;
        words[1].store(pair(self.words * WORD, 0), Release);
        words[3].store(pair(PROLOGUE_BYTES, self.entries), Release);
    }
}

fn number(name: &str, meaning: Meaning, value: u64) -> Vec<u8> {
    let data_offset = (NAME_OFFSET + name.len() + 1).next_multiple_of(WORD);
    entry(name, b'J', 0, meaning, data_offset, &value.to_ne_bytes())
}

fn string(name: &str, text: &str) -> Vec<u8> {
    let data = [text.as_bytes(), &[0]].concat();
    entry(name, b'B', data.len(), Meaning::STRING, NAME_OFFSET + name.len() + 1, &data)
}

fn entry(
    name: &str,
    data_type: u8,
    vector_length: usize,
    Meaning([units, variability]): Meaning,
    data_offset: usize,
    data: &[u8],
) -> Vec<u8> {
    let length = (data_offset + data.len()).next_multiple_of(WORD);
    // As in HotSpot, `sun.` counters are "unsupported": `jstat` lists them only when asked.
    let is_supported = !name.starts_with("sun.");
    let mut entry = [length, NAME_OFFSET, vector_length].map(field).concat();
    entry.extend([data_type, is_supported.into(), units, variability]);
    entry.extend(field(data_offset));
    entry.extend(name.bytes());
    entry.resize(data_offset, 0);
    entry.extend(data);
    entry.resize(length, 0);
    entry
}

/// The limits on declarations keep a file under 3 MiB, so every size fits.
fn field(size: usize) -> [u8; 4] {
    (size as u32).to_ne_bytes()
}

fn pair(first: usize, second: usize) -> u64 {
    let ([a, b, c, d], [e, f, g, h]) = (field(first), field(second));
    u64::from_ne_bytes([a, b, c, d, e, f, g, h])
}
