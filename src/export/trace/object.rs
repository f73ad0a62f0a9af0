//! JSON objects, written straight to text. A tree of values takes more time and far more code.

use std::fmt::{self, Display};
use std::io::Write;
use std::time::Duration;

/// The members so far, each after a comma.
#[derive(Default)]
pub(super) struct Object(Vec<u8>);

impl Object {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn text(&mut self, key: &str, text: &str) -> &mut Self {
        self.key(key).quoted(text)
    }

    pub(super) fn count(&mut self, key: &str, count: u64) -> &mut Self {
        self.number(key, &count)
    }

    /// The format's unit of time.
    pub(super) fn micros(&mut self, key: &str, time: Duration) -> &mut Self {
        self.number(key, &Scaled { time, decimals: 3 })
    }

    pub(super) fn millis(&mut self, key: &str, time: Duration) -> &mut Self {
        self.number(key, &Scaled { time, decimals: 6 })
    }

    pub(super) fn object(&mut self, key: &str, object: &Self) -> &mut Self {
        object.write_to(&mut self.key(key).0);
        self
    }

    pub(super) fn write_to(&self, out: &mut Vec<u8>) {
        out.push(b'{');
        out.extend_from_slice(self.0.get(1..).unwrap_or_default());
        out.push(b'}');
    }

    fn number(&mut self, key: &str, number: &dyn Display) -> &mut Self {
        // A `Vec` takes anything.
        let _ = write!(self.key(key).0, "{number}");
        self
    }

    fn key(&mut self, key: &str) -> &mut Self {
        self.0.push(b',');
        self.quoted(key).0.push(b':');
        self
    }

    fn quoted(&mut self, text: &str) -> &mut Self {
        let _ = serde_json::to_writer(&mut self.0, text);
        self
    }
}

/// Nanoseconds, with the decimal point moved to the left.
struct Scaled {
    time: Duration,
    decimals: usize,
}

impl Display for Scaled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { time, decimals } = *self;
        let (nanos, unit): (u128, u128) = (time.as_nanos(), 10_u128.pow(decimals as u32));
        write!(f, "{}.{:0decimals$}", nanos / unit, nanos % unit)
    }
}
