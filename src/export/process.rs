//! Tells a process from its forked children, which inherit its writers but must not use them.

use std::io;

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
        let cause = format!("the writer belongs to process {}, which forked this one", self.0);
        Err(io::Error::new(io::ErrorKind::PermissionDenied, cause))
    }
}

/// The file name of the running program. Its arguments are left out, since they can hold secrets.
#[cfg(feature = "hsperf")]
pub(crate) fn program_name() -> String {
    let program = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    program.file_name().unwrap_or_default().display().to_string()
}
