//! An object's layout: a word for MMTk, the number of fields, then the fields. Null is 0.

use mmtk::util::{Address, ObjectReference};
use mmtk::vm::slot::SimpleSlot;

use super::WORD;

const HEADER_WORDS: usize = 2;

/// Bytes in an object with that many fields.
pub const fn size_with(fields: usize) -> usize {
    (HEADER_WORDS + fields) * WORD
}

/// Makes an object whose fields are all null.
///
/// # Safety
/// `start` must be a fresh, zeroed, word-aligned allocation of [`size_with`] `fields`.
pub unsafe fn initialize(start: Address, fields: usize) -> ObjectReference {
    // SAFETY: the second word lies within the allocation, which nothing else refers to yet.
    unsafe { (start + WORD).store(fields) };
    ObjectReference::from_raw_address(start).expect("MMTk panics rather than allocate null")
}

fn field_count(object: ObjectReference) -> usize {
    // SAFETY: references come from MMTk or straight from a root, so this one points to an object.
    // Its second word is written once, before it is shared, and forwarding uses only the first.
    unsafe { (object.to_raw_address() + WORD).load() }
}

pub fn size(object: ObjectReference) -> usize {
    size_with(field_count(object))
}

pub fn fields(object: ObjectReference) -> impl Iterator<Item = SimpleSlot> {
    let first: Address = object.to_raw_address() + HEADER_WORDS * WORD;
    (0..field_count(object)).map(move |index: usize| SimpleSlot::from_address(first + index * WORD))
}
