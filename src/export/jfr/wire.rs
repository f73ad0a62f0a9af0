//! How JFR encodes numbers, strings and records.

use std::time::Duration;

/// The `long` that readers show as `N/A`.
const NOT_AVAILABLE: u64 = i64::MIN.cast_unsigned();
/// One more reads as `Forever`, and beyond that a `long` is negative.
const MAX_LONG: u64 = i64::MAX.cast_unsigned() - 1;

/// Nanoseconds, saturating at the largest `long` that reads as a number.
pub(super) fn nanos(time: Duration) -> u64 {
    time.as_nanos().min(MAX_LONG.into()) as u64
}

/// Encoded values, one after another.
#[derive(Default)]
pub(super) struct Encoder(Vec<u8>);

impl Encoder {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// Like LEB128, except that a ninth byte carries eight bits and ends the number.
    pub(super) fn varint(&mut self, mut value: u64) -> &mut Self {
        for _ in 0..8 {
            if value < 0x80 {
                break;
            }
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.raw(&[value as u8])
    }

    pub(super) fn count(&mut self, count: usize) -> &mut Self {
        self.varint(count as u64)
    }

    pub(super) fn long(&mut self, value: Option<u64>) -> &mut Self {
        self.varint(value.map_or(NOT_AVAILABLE, |value: u64| value.min(MAX_LONG)))
    }

    pub(super) fn boolean(&mut self, value: bool) -> &mut Self {
        self.raw(&[value.into()])
    }

    pub(super) fn string(&mut self, text: Option<&str>) -> &mut Self {
        const NULL: u8 = 0;
        const EMPTY: u8 = 1;
        const UTF_8: u8 = 3;
        match text {
            None => self.raw(&[NULL]),
            Some("") => self.raw(&[EMPTY]),
            Some(text) => self.raw(&[UTF_8]).count(text.len()).raw(text.as_bytes()),
        }
    }

    /// A record: its size, which counts its own bytes, then `type_id` and the body.
    pub(super) fn record(&mut self, type_id: u64, body: impl FnOnce(&mut Self)) {
        let start: usize = self.0.len();
        body(self.varint(type_id));
        let content: usize = self.0.len() - start;
        let mut width: usize = 1;
        while (content + width).ilog2() as usize >= 7 * width {
            width += 1;
        }
        self.count(content + width);
        self.0[start..].rotate_right(width);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(write: impl FnOnce(&mut Encoder) -> &mut Encoder) -> Vec<u8> {
        write(&mut Encoder::default()).bytes().to_vec()
    }

    #[test]
    fn a_varint_has_seven_bits_in_each_byte_but_the_ninth() {
        let varint = |value| encoded(|out| out.varint(value));
        assert_eq!(varint(127), [0x7f]);
        assert_eq!(varint(128), [0x80, 0x01]);
        assert_eq!(varint((1 << 56) - 1), [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f]);
        assert_eq!(varint(1 << 56), [0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01]);
        assert_eq!(varint(u64::MAX), [0xff; 9]);
    }

    #[test]
    fn a_records_size_counts_itself_where_it_needs_another_byte() {
        let cases: [(usize, &[u8]); 4] = [
            (125, &[0x7f, 9]),
            (126, &[0x81, 0x01, 9]),
            (16_380, &[0xff, 0x7f, 9]),
            (16_381, &[0x81, 0x80, 0x01, 9]),
        ];
        for (length, head) in cases {
            let (mut out, body) = (Encoder::default(), vec![7; length]);
            out.record(9, |out| {
                out.raw(&body);
            });
            assert_eq!(out.bytes(), [head, &body].concat());
        }
    }
}
