//! Values by name.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::invalid::Invalid;
use super::versioned::{FIRST, Version};

/// A map that keeps its order and, unlike the standard ones, doesn't hide a repeated name.
#[derive(Default)]
pub(super) struct Named<T = u64>(Vec<(String, T)>);

impl<T> Named<T> {
    /// Leaves out the names that have no value.
    pub(super) fn of<'a>(entries: impl IntoIterator<Item = (&'a str, Option<T>)>) -> Self {
        let measured = |(name, value): (&str, Option<T>)| value.map(|it| (name.to_owned(), it));
        Self(entries.into_iter().filter_map(measured).collect())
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
        let mut values = [const { None }; N];
        for (name, value) in self.0 {
            match known.clone().take(N).position(|known| known == name) {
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
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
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
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Named)
    }
}
