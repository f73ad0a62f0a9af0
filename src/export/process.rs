//! Tells a process from its forked children, which inherit its writers but must not use them, and
//! from other processes that have had its id.

use std::fmt::{self, Display};
use std::{fs, io};

/// A process, by its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn current() -> Self {
        // Elsewhere, as on WebAssembly, the standard library panics for want of an id.
        Self(if cfg!(any(unix, windows)) { std::process::id() } else { 0 })
    }

    pub(crate) fn id(self) -> u32 {
        self.0
    }

    pub(crate) fn is_current(self) -> bool {
        self == Self::current()
    }

    /// An error in any other process, for a writer that this one made.
    pub(crate) fn check_current(self) -> io::Result<()> {
        if self.is_current() {
            return Ok(());
        }
        let cause: String =
            format!("the writer belongs to process {}, which forked this one", self.0);
        Err(io::Error::new(io::ErrorKind::PermissionDenied, cause))
    }
}

/// The file name of the running program. Its arguments are left out, since they can hold secrets.
#[cfg(feature = "hsperf")]
pub(crate) fn program_name() -> String {
    let program: std::path::PathBuf = std::env::args_os().next().unwrap_or_default().into();
    program.file_name().unwrap_or_default().display().to_string()
}

/// One process among all that have had its id. `exec` leaves it the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lifetime {
    pub(crate) id: u32,
    /// When it began, in the kernel's ticks since boot.
    pub(crate) start_ticks: u64,
}

impl Lifetime {
    /// `None` without Linux's procfs.
    pub(crate) fn current() -> Option<Self> {
        let start_ticks: u64 = Status::read("self")?.start_ticks;
        Some(Self { id: Process::current().id(), start_ticks })
    }

    /// Reads what it displays as.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (id, start_ticks): (&str, &str) = text.split_once(' ')?;
        Some(Self { id: id.parse().ok()?, start_ticks: start_ticks.parse().ok()? })
    }

    pub(crate) fn is_running(self) -> bool {
        let is_it = |status: Status| status.start_ticks == self.start_ticks && status.threads > 0;
        Self::current() == Some(self) || Status::read(self.id).is_some_and(is_it)
    }
}

impl Display for Lifetime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.id, self.start_ticks)
    }
}

/// What Linux's `/proc/PID/stat` says of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    /// The first thread has ended. The kernel keeps it until the last one has.
    pub(crate) has_lost_main: bool,
    /// Those that have not ended.
    pub(crate) threads: u64,
    start_ticks: u64,
}

impl Status {
    fn read(process: impl Display) -> Option<Self> {
        let has_procfs: bool = cfg!(any(target_os = "linux", target_os = "android"));
        Self::parse(&has_procfs.then(|| fs::read(format!("/proc/{process}/stat")))?.ok()?)
    }

    pub(crate) fn parse(stat: &[u8]) -> Option<Self> {
        // The program's name comes before the fields, and may hold any bytes.
        let text: &str = str::from_utf8(stat.rsplit(|&byte: &u8| byte == b')').next()?).ok()?;
        // Fields are numbered as in `proc_pid_stat(5)`, where the state is the third.
        let field = |number: usize| text.split_ascii_whitespace().nth(number - 3);
        let has_lost_main: bool = field(3)? == "Z";
        let threads: u64 = field(20)?.parse::<u64>().ok()?.saturating_sub(has_lost_main.into());
        Some(Self { has_lost_main, threads, start_ticks: field(22)?.parse().ok()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_read_whatever_the_programs_name_and_counts_no_ended_thread() {
        let stat = b"7 (a) Z \xff) Z 1 7 7 0 -1 4 9 0 0 0 5 6 0 0 20 0 3 0 4242 0 0";
        let expected = Status { has_lost_main: true, threads: 2, start_ticks: 4242 };
        assert_eq!(Status::parse(stat), Some(expected));
    }
}
