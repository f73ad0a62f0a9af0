//! The roots: a static array, which MMTk updates when objects move.

use std::sync::atomic::AtomicUsize;

use mmtk::util::Address;
use mmtk::vm::slot::SimpleSlot;

pub const ROOT_COUNT: usize = 960;

static ROOTS: [AtomicUsize; ROOT_COUNT] = [const { AtomicUsize::new(0) }; ROOT_COUNT];

pub fn root(index: usize) -> SimpleSlot {
    SimpleSlot::from_address(Address::from_mut_ptr(ROOTS[index].as_ptr()))
}
