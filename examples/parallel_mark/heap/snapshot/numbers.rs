//! A JSON array of numbers, kept in less memory than its text.
//!
//! The arrays may come before the header that says which of their numbers matter, so all are
//! kept. Most are small: at eight bytes each they would take more than twice the file's size.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// JavaScript's largest exact integer.
pub const MAX_WHOLE: u64 = (1 << 53) - 1;
/// Set on each byte of a packed number but its last.
const MORE: u8 = 0x80;

/// Each number plus one, or zero if it is not whole, at seven bits to a byte, low bits first.
#[derive(Default)]
pub struct Numbers {
    packed: Vec<u8>,
    count: u64,
}

impl Numbers {
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Gives `None` for any but a whole number up to [`MAX_WHOLE`]. Unused fields may hold those.
    pub fn iter(&self) -> impl Iterator<Item = Option<u64>> {
        self.packed.split_inclusive(|byte: &u8| byte & MORE == 0).map(|bytes: &[u8]| {
            let groups = bytes.iter().rev().map(|byte: &u8| u64::from(byte & !MORE));
            groups.fold(0, |high: u64, low: u64| (high << 7) | low).checked_sub(1)
        })
    }

    fn push(&mut self, Whole(number): Whole) {
        let mut bits: u64 = number.map_or(0, |number: u64| number + 1);
        while bits >= MORE.into() {
            self.packed.push(bits as u8 | MORE);
            bits >>= 7;
        }
        self.packed.push(bits as u8);
        self.count += 1;
    }
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Numbers {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(number) = items.next_element()? {
            self.push(number);
        }
        Ok(self)
    }
}

/// Any JSON number, with its value if that is whole and from 0 to [`MAX_WHOLE`].
pub struct Whole(pub Option<u64>);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_u64(WholeVisitor)
    }
}

struct WholeVisitor;

impl Visitor<'_> for WholeVisitor {
    type Value = Whole;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Whole, E> {
        Ok(Whole((number <= MAX_WHOLE).then_some(number)))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Whole, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Whole, E> {
        if number >= 0.0 && number.fract() == 0.0 {
            self.visit_u64(number as u64)
        } else {
            Ok(Whole(None))
        }
    }
}
