//! Numbers by name.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::invalid::Invalid;

/// A map that keeps its order and, unlike the standard ones, doesn't hide a repeated name.
pub(super) struct Named(Vec<(String, u64)>);

impl Named {
    /// Leaves out the names that have no value.
    pub(super) fn of<'a>(entries: impl IntoIterator<Item = (&'a str, Option<u64>)>) -> Self {
        let measured = |(name, value): (&str, Option<u64>)| Some((name.to_owned(), value?));
        Self(entries.into_iter().filter_map(measured).collect())
    }

    /// The value of each of the `known` names, in their order. `what` is what they name.
    pub(super) fn load(
        self,
        what: &str,
        known: &[impl AsRef<str>],
    ) -> Result<Vec<Option<u64>>, Invalid> {
        let mut values = vec![None; known.len()];
        for (name, value) in self.0 {
            let Some(position) = known.iter().position(|known| known.as_ref() == name) else {
                return Err(Invalid(format!("unknown {what} {name:?}")));
            };
            if values[position].replace(value).is_some() {
                return Err(Invalid(format!("the {what} {name:?} stands twice")));
            }
        }
        Ok(values)
    }
}

impl Serialize for Named {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl<'de> Deserialize<'de> for Named {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(NamedVisitor)
    }
}

struct NamedVisitor;

impl<'de> Visitor<'de> for NamedVisitor {
    type Value = Named;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map from names to numbers")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Named, A::Error> {
        // The length that the input claims is not trusted with memory.
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Named)
    }
}
