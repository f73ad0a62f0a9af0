//! Where the mutator waits out a pause.

use std::sync::{Condvar, Mutex, MutexGuard};

struct State {
    is_parked: bool,
    pauses_ended: u64,
}

static STATE: Mutex<State> = Mutex::new(State { is_parked: false, pauses_ended: 0 });
static CHANGED: Condvar = Condvar::new();

/// Blocks the mutator until the next [`release`].
pub fn park() {
    let mut state: MutexGuard<'_, State> = STATE.lock().unwrap();
    let before: u64 = state.pauses_ended;
    state.is_parked = true;
    CHANGED.notify_all();
    drop(CHANGED.wait_while(state, |state: &mut State| state.pauses_ended == before).unwrap());
}

pub fn wait_until_parked() {
    drop(CHANGED.wait_while(STATE.lock().unwrap(), |state: &mut State| !state.is_parked).unwrap());
}

pub fn release() {
    let mut state: MutexGuard<'_, State> = STATE.lock().unwrap();
    state.is_parked = false;
    state.pauses_ended += 1;
    CHANGED.notify_all();
}
