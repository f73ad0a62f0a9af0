//! Finds and reads the file as the JDK does, and checks its layout on the way.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A process has one file, so tests that make it take turns. So do tests that fork, because a child
/// holds the file's lock until it executes.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn path_of(process: u32) -> Option<PathBuf> {
    let directories = fs::read_dir("/tmp").unwrap().flatten();
    directories
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"hsperfdata_"))
        .map(|entry| entry.path().join(process.to_string()))
        .find(|path| path.exists())
}

pub fn bytes_of(process: u32) -> Vec<u8> {
    fs::read(path_of(process).expect("no file")).unwrap()
}

/// Each counter's value as `jcmd` prints it.
#[derive(Debug, PartialEq)]
pub struct Counters(pub BTreeMap<String, String>);

impl Counters {
    pub fn of(process: u32) -> Self {
        let file = bytes_of(process);
        let int = |at: usize| u32::from_ne_bytes(file[at..][..4].try_into().unwrap()) as usize;
        let text = |at: usize| CStr::from_bytes_until_nul(&file[at..]).unwrap().to_str().unwrap();
        let order = cfg!(target_endian = "little").into();
        assert_eq!(file[..8], [0xCA, 0xFE, 0xC0, 0xC0, order, 2, 0, 1]);

        let (mut counters, mut at) = (BTreeMap::new(), int(24));
        while at < file.len() && int(at) != 0 {
            let (name, data) = (text(at + 20), at + int(at + 16));
            assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)), "{name}");
            assert!(data - at <= 20 + name.len() + 8, "{name} is padded by more than a word");
            assert_eq!(file[at + 13] == 1, !name.starts_with("sun."), "is {name} supported?");
            let value = if file[at + 12] == b'J' {
                assert_eq!(data % 8, 0);
                i64::from_ne_bytes(file[data..][..8].try_into().unwrap()).to_string()
            } else {
                format!("\"{}\"", text(data))
            };
            assert_eq!(counters.insert(name.to_owned(), value), None, "{name} is there twice");
            at += int(at);
        }
        assert_eq!((int(8), int(12), int(28)), (at, 0, counters.len()));
        assert!(file[at..].iter().all(|&byte| byte == 0));
        Self(counters)
    }

    pub fn get(&self, name: &str) -> Option<i64> {
        self.0.get(name).map(|value| value.parse().unwrap())
    }

    #[track_caller]
    pub fn assert(&self, expected: &[(&str, i64)]) {
        for &(name, value) in expected {
            assert_eq!(self.get(name), Some(value), "{name} in {self:#?}");
        }
    }

    #[track_caller]
    pub fn assert_absent(&self, prefixes: &[&str]) {
        for name in self.0.keys() {
            assert!(!prefixes.iter().any(|prefix| name.starts_with(prefix)), "{name} is there");
        }
    }
}
