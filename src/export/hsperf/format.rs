//! Version 2.0 of the file's layout, in the machine's byte order.
//!
//! ```text
//! word  prologue                             entry
//! 0     magic, order, version, accessible    length, offset of the name
//! 1     bytes used, overflow                 vector length, type, flags, units, variability
//! 2     modification time                    offset of the data, the name's first 4 bytes
//! 3     offset of the first entry, entries   the rest of the name, NUL, data, padding
//! ```

use std::fmt::Display;
use std::ops::Range;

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
    pub(super) const SIZE: Self = Self([2, 3]);
    pub(super) const TICKS: Self = Self([3, 2]);
    pub(super) const EVENTS: Self = Self([4, 2]);
    const CONSTANT_TEXT: Self = Self([5, 1]);
    const TEXT: Self = Self([5, 3]);
    pub(super) const HERTZ: Self = Self([6, 1]);
}

/// A counter's value, if it has one.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Number(Meaning, Option<u64>),
    /// It is cut to that many bytes.
    Text(usize, Option<&'a str>),
}

/// Is told each counter's name and value: always the same counters, in the same order. A name is
/// formatted only when its entry is made.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&dyn Display, Value<'_>);

/// What the file is to hold.
pub(super) struct Image {
    /// The prologue and the entries, then zeros for the counters that have no value yet.
    bytes: Vec<u8>,
    used: usize,
    entries: usize,
    /// For each counter, where its data is, once it has an entry.
    places: Vec<Option<usize>>,
}

impl Image {
    pub(super) fn lay_out(constants: &[(&str, String)], counters: &dyn Fn(Visit<'_>)) -> Self {
        let bytes: Vec<u8> = [SIGNATURE, [0; WORD], [0; WORD], [0; WORD]].concat();
        let mut image: Image = Self { bytes, used: PROLOGUE_BYTES, entries: 0, places: Vec::new() };
        for (name, text) in constants {
            let data: Vec<u8> = [text.as_bytes(), &[0]].concat();
            image.append(&entry(name, Meaning::CONSTANT_TEXT, &data).0);
        }
        let mut size: usize = image.used;
        counters(&mut |name: &dyn Display, value: Value<'_>| {
            size += entry(&name.to_string(), value.meaning(), &value.data()).0.len();
            image.places.push(None);
        });
        image.bytes.resize(size, 0);
        image.update(counters);
        image
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Takes in each counter that has a value, in a new entry if that is its first.
    ///
    /// Returns the parts to copy to the file, in order. Readers take no lock, and see new entries
    /// as soon as the first one's length is not 0, so that word goes after the rest of them.
    pub(super) fn update(&mut self, counters: &dyn Fn(Visit<'_>)) -> [Range<usize>; 3] {
        let (old_end, mut position): (usize, usize) = (self.used, 0);
        counters(&mut |name: &dyn Display, value: Value<'_>| {
            let is_measured: bool =
                matches!(value, Value::Number(_, Some(_)) | Value::Text(_, Some(_)));
            let data: Vec<u8> = value.data();
            match self.places[position] {
                // A number keeps its last value, while a text that no longer holds is emptied.
                Some(at) if is_measured || matches!(value, Value::Text(..)) => {
                    self.bytes[at..][..data.len()].copy_from_slice(&data);
                }
                None if is_measured => {
                    let (entry, data_offset): (Vec<u8>, usize) =
                        entry(&name.to_string(), value.meaning(), &data);
                    self.places[position] = Some(self.used + data_offset);
                    self.append(&entry);
                }
                _ => {}
            }
            position += 1;
        });
        let after_length: usize = self.used.min(old_end + WORD);
        [after_length..self.used, PROLOGUE_BYTES..after_length, 0..PROLOGUE_BYTES]
    }

    fn append(&mut self, entry: &[u8]) {
        let start: usize = self.used;
        self.used += entry.len();
        self.entries += 1;
        self.bytes.resize(self.bytes.len().max(self.used), 0);
        self.bytes[start..self.used].copy_from_slice(entry);
        for (offset, size) in [(8, self.used), (24, PROLOGUE_BYTES), (28, self.entries)] {
            self.bytes[offset..][..4].copy_from_slice(&field(size));
        }
    }
}

impl Value<'_> {
    fn meaning(self) -> Meaning {
        match self {
            Self::Number(meaning, _) => meaning,
            Self::Text(..) => Meaning::TEXT,
        }
    }

    /// Always as long for one counter.
    fn data(self) -> Vec<u8> {
        match self {
            // Readers take it as signed.
            Self::Number(_, number) => {
                i64::try_from(number.unwrap_or(0)).unwrap_or(i64::MAX).to_ne_bytes().into()
            }
            Self::Text(room, text) => {
                let mut data: Vec<_> = text.unwrap_or("").chars().map(ascii).take(room).collect();
                data.resize(room + 1, 0);
                data
            }
        }
    }
}

/// Readers decode text by their locale, and print it as it is between quotes.
fn ascii(letter: char) -> u8 {
    match letter {
        '"' => b'\'',
        ' '..='~' => letter as u8,
        'µ' => b'u',
        '×' => b'x',
        _ => b'?',
    }
}

/// An entry, and the offset of its data.
fn entry(name: &str, Meaning([units, variability]): Meaning, data: &[u8]) -> (Vec<u8>, usize) {
    let name_end: usize = NAME_OFFSET + name.len() + 1;
    let (data_type, vector_length, data_offset): (u8, usize, usize) = if units == Meaning::TEXT.0[0]
    {
        (b'B', data.len(), name_end)
    } else {
        (b'J', 0, name_end.next_multiple_of(WORD))
    };
    let length: usize = (data_offset + data.len()).next_multiple_of(WORD);
    // As in HotSpot, `sun.` counters are "unsupported": `jstat` lists them only when asked.
    let is_supported: bool = !name.starts_with("sun.");
    let mut entry: Vec<u8> = [length, NAME_OFFSET, vector_length].map(field).concat();
    entry.extend([data_type, is_supported.into(), units, variability]);
    entry.extend(field(data_offset));
    entry.extend(name.bytes());
    entry.resize(data_offset, 0);
    entry.extend(data);
    entry.resize(length, 0);
    (entry, data_offset)
}

/// The limits on declarations keep a file under 3 MiB, so every size fits.
fn field(size: usize) -> [u8; 4] {
    (size as u32).to_ne_bytes()
}
