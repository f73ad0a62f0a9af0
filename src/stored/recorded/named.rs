//! Values by name.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::invalid::Invalid;
use super::versioned::{FIRST, Version};

const USUAL_ENTRIES: usize = 12;
const USUAL_NAME_BYTES: usize = 16;

/// A map that keeps its order and, unlike the standard ones, doesn't hide a repeated name.
#[derive(Clone, Default)]
pub(super) struct Named<T = u64> {
    /// All of them, end to end. Most of a record is such names, so none gets an allocation.
    names: String,
    /// Where each name lies, and its value.
    entries: Vec<(Range<usize>, T)>,
}

impl<T> Named<T> {
    /// Leaves out the names that have no value.
    pub(super) fn of<'a>(entries: impl IntoIterator<Item = (&'a str, Option<T>)>) -> Self {
        let mut named: Self = Self { names: String::new(), entries: Vec::new() };
        entries.into_iter().for_each(|(name, value): (&str, Option<T>)| named.add(name, value));
        named
    }

    pub(super) fn add(&mut self, name: &str, value: Option<T>) {
        if let Some(value) = value {
            self.make_room();
            self.entries.push((Name(&mut self.names).push(name), value));
        }
    }

    /// Growing from nothing would take several allocations for each map.
    fn make_room(&mut self) {
        if self.entries.is_empty() {
            self.names.reserve(USUAL_ENTRIES * USUAL_NAME_BYTES);
            self.entries.reserve(USUAL_ENTRIES);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The entries whose names begin with `prefix`, with the rest of each name.
    pub(super) fn under(&self, prefix: &str) -> impl Iterator<Item = (&str, &T)> {
        self.entries.iter().filter_map(move |(name, value): &(Range<usize>, T)| {
            Some((self.names[name.clone()].strip_prefix(prefix)?, value))
        })
    }

    pub(super) fn get(&self, name: &str) -> Option<&T> {
        self.entries
            .iter()
            .find(|entry: &&(Range<usize>, T)| self.names[entry.0.clone()] == *name)
            .map(|entry: &(Range<usize>, T)| &entry.1)
    }

    /// The value of each of the `known` names, in their order. `what` is what they name.
    ///
    /// No name is ever added to version 1, so there another is an error. Later it is skipped.
    pub(super) fn load<'a, const N: usize>(
        self,
        what: &str,
        known: impl Iterator<Item = &'a str> + Clone,
        version: Version,
    ) -> Result<[Option<T>; N], Invalid> {
        let mut values: [Option<T>; N] = [const { None }; N];
        for (name, value) in self.entries {
            let name: &str = &self.names[name];
            match known.clone().take(N).position(|known: &'a str| known == name) {
                Some(position) if values[position].is_some() => {
                    return Err(format!("the {what} {name:?} stands twice").into());
                }
                Some(position) => values[position] = Some(value),
                None if version == FIRST => return Err(format!("unknown {what} {name:?}").into()),
                None => {}
            }
        }
        Ok(values)
    }
}

impl<T: Serialize> Serialize for Named<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.entries
                .iter()
                .map(|(name, value): &(Range<usize>, T)| (&self.names[name.clone()], value)),
        )
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Named<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(NamedVisitor(PhantomData))
    }
}

struct NamedVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for NamedVisitor<T> {
    type Value = Named<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map from names to numbers or labels")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Named<T>, A::Error> {
        // The length that the input claims is not trusted with memory.
        let mut named: Named<T> = Named { names: String::new(), entries: Vec::new() };
        while let Some(name) = map.next_key_seed(Name(&mut named.names))? {
            named.make_room();
            named.entries.push((name, map.next_value()?));
        }
        Ok(named)
    }
}

/// Adds a name to the end of a string, and gives its place.
struct Name<'a>(&'a mut String);

impl Name<'_> {
    fn push(self, name: &str) -> Range<usize> {
        self.0.push_str(name);
        self.0.len() - name.len()..self.0.len()
    }
}

impl<'de> DeserializeSeed<'de> for Name<'_> {
    type Value = Range<usize>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Name<'_> {
    type Value = Range<usize>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Self::Value, E> {
        Ok(self.push(name))
    }
}
