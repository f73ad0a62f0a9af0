//! Runs a program with the library preloaded.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// Far more than any program here takes, so that only a hang passes it.
const TIME_LIMIT: &str = "300";

fn library() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libmark_stats_bdwgc.so")
}

/// One line of `key=value` pairs.
#[derive(Debug)]
pub struct Line(HashMap<String, String>);

impl Line {
    fn parse(line: &str) -> Self {
        let pairs = line.split(' ').filter_map(|pair| pair.split_once('='));
        Self(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn number(&self, key: &str) -> u64 {
        self.get(key).unwrap_or_else(|| panic!("no {key} in {self:?}")).parse().unwrap()
    }
}

pub fn cycles(log: &str) -> Vec<Line> {
    log.lines().filter(|line| line.starts_with("gc=")).map(Line::parse).collect()
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Where it ran.
    pub folder: TempDir,
}

impl Run {
    /// `command` may begin with settings of variables. Unless it sets them, the log goes to standard
    /// error, and there are two markers.
    pub fn of(command: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let output = Command::new("timeout")
            .args(["--signal=KILL", TIME_LIMIT, "env", "MARK_STATS=log=stderr", "GC_MARKERS=2"])
            .arg(format!("LD_PRELOAD={}", library().display()))
            .args(command)
            .env("GUILE_AUTO_COMPILE", "0")
            .current_dir(&folder)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let status = output.status.code();
        Self { status, stdout: text(output.stdout), stderr: text(output.stderr), folder }
    }

    /// What a program that succeeded says of itself.
    pub fn own_figures(&self) -> Line {
        assert_eq!(self.status, Some(0), "{self:?}");
        Line::parse(self.stdout.trim_end())
    }

    /// The logged cycles, which must be as many as the program's `count`.
    pub fn all_cycles(&self) -> Vec<Line> {
        let cycles = cycles(&self.stderr);
        assert_eq!(cycles.len() as u64, self.own_figures().number("count"), "{self:?}");
        cycles
    }
}

pub fn source(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Compiles `NAME.c`, and returns the path of the result.
pub fn compile(name: &str, flags: &[&str]) -> String {
    let result = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).display().to_string();
    let mut compiler = Command::new("cc");
    compiler
        .arg(source(&format!("tests/programs/{name}.c")))
        .args(["-Wall", "-Werror", "-o", &result]);
    assert!(compiler.args(flags).status().unwrap().success());
    result
}
