//! JSON strings and objects that may hold lone surrogates.
//!
//! V8 writes escapes such as `\uD800`, which `serde_json` refuses as text but accepts as bytes.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{BytesDeserializer, MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// A string or a list of them. V8 mixes the two in one array.
pub enum Names {
    One(Vec<u8>),
    List(Vec<Names>),
}

impl Names {
    /// The items of a list. A string has none.
    pub fn items(&self) -> &[Names] {
        match self {
            Self::One(_) => &[],
            Self::List(items) => items,
        }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        let is_name = |item: &Self| matches!(item, Self::One(text) if text == name.as_bytes());
        self.items().iter().position(is_name)
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for bytes, `serde_json` offers either a string or an array.
        deserializer.deserialize_bytes(NamesVisitor)
    }
}

struct NamesVisitor;

impl<'de> Visitor<'de> for NamesVisitor {
    type Value = Names;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name or a list of names")
    }

    fn visit_bytes<E: Error>(self, text: &[u8]) -> Result<Names, E> {
        Ok(Names::One(text.to_vec()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Names, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Names::List)
    }
}

/// Reads a struct `T` from a JSON object, and hands it the keys as bytes.
pub struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor(PhantomData))
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ObjectVisitor<T> {
    type Value = Object<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Object<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(ByteKeys(members))).map(Object)
    }
}

struct ByteKeys<A>(A);

impl<'de, A: MapAccess<'de>> MapAccess<'de> for ByteKeys<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        match self.0.next_key()? {
            Some(Names::One(key)) => seed.deserialize(BytesDeserializer::new(&key)).map(Some),
            Some(Names::List(_)) => Err(Error::custom("a key must be a string")),
            None => Ok(None),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}
