//! Plants each cause of a slow parallel mark on real threads, and checks that the record names it.
//!
//! Each cause has a healthy twin, which must read `none`. It needs Linux and two otherwise idle
//! cores, and exits non-zero on a miss. Where each worker has a core, a cycle that the kernel says
//! was kept waiting by other programs is run again, and counted as rerun.
//!
//! `cargo bench -p mark-stats-benches --bench planted -- [--busy] [--verbose] [WORD...]`
//!
//! `--busy` runs only what holds when other programs use the cores too, `--verbose` prints each
//! cycle that was wrong, and a word picks the cases with it in their names.

#[cfg(target_os = "linux")]
mod cases;
#[cfg(target_os = "linux")]
mod crew;
#[cfg(target_os = "linux")]
mod jobs;
#[cfg(target_os = "linux")]
mod machine;
#[cfg(target_os = "linux")]
mod marker;
#[cfg(target_os = "linux")]
mod score;

use std::process::ExitCode;

#[cfg(target_os = "linux")]
fn main() -> ExitCode {
    let mut score = score::Score::new(std::env::args().skip(1).collect());
    cases::run(&mut score);
    marker::run(&mut score);
    if score.all_held() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[cfg(not(target_os = "linux"))]
fn main() -> ExitCode {
    eprintln!("planting causes needs Linux");
    ExitCode::FAILURE
}
