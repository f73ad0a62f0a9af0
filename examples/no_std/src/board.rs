//! The tick source and the console, which the firmware provides.

use core::fmt;

use mark_stats::{Stamp, TickRate};

/// A watch crystal.
pub const RATE: TickRate = TickRate::from_hz(32_768).unwrap();

// SAFETY: these match the definitions in `board.c`, none of which asks anything of its caller.
unsafe extern "C" {
    safe fn board_ticks() -> u64;
    safe fn board_put(byte: u8);
    safe fn board_halt() -> !;
}

pub fn now() -> Stamp {
    Stamp::from_raw(board_ticks())
}

pub fn halt() -> ! {
    board_halt()
}

pub struct Console;

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| board_put(byte));
        Ok(())
    }
}
