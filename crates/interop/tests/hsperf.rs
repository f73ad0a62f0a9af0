//! The JDK's own tools, on a child process.

#![cfg(target_os = "linux")]

#[path = "../../../tests/hsperf/reader.rs"]
#[allow(dead_code, reason = "the library's own tests use the rest")]
mod reader;
#[path = "../../../tests/hsperf/scene.rs"]
#[allow(dead_code, reason = "the library's own tests use the rest")]
mod scene;
#[path = "../../../tests/support/mod.rs"]
mod support;

use std::env;
use std::io::{self, BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use mark_stats::Recorder;
use mark_stats::export::HsperfFile;

use crate::reader::{Counters, path_of, turn};
use crate::scene::{EXPECTED, MS, export, generational};
use crate::support::{Clocks, outside};

const CHILD_VARIABLE: &str = "MARK_STATS_HSPERF_CHILD";
const COLLECTIONS: [&str; 7] = ["YGC", "YGCT", "FGC", "FGCT", "CGC", "CGCT", "GCT"];
const READY: &str = "the file is ready";

/// Makes the file, collects when it reads a line, and exits when its input ends.
#[test]
#[ignore = "not a test: the process that the JDK tests watch"]
fn watched_child() {
    let (recorder, collect) = match env::var(CHILD_VARIABLE).as_deref() {
        Ok("generational") => boxed(generational()),
        Ok("plain") => boxed(plain()),
        _ => return,
    };
    let mut file = HsperfFile::create(&recorder).unwrap();
    let mut orders = io::stdin().lines();
    println!("{READY}");
    if orders.next().is_some() {
        collect();
        export(&recorder, &mut file);
        println!("{READY}");
        orders.for_each(drop);
    }
}

/// A recorder that declares nothing, and what runs one cycle of 40 ms.
fn plain() -> (Recorder, impl FnOnce()) {
    let clocks = Clocks::default();
    let recorder = clocks.builder(1).queue(1).build().unwrap();
    (recorder.clone(), move || {
        let cycle = recorder.begin_cycle().unwrap();
        clocks.busy(40 * MS);
        cycle.finish().unwrap();
    })
}

fn boxed(
    (recorder, collect): (Recorder, impl FnOnce() + 'static),
) -> (Recorder, Box<dyn FnOnce()>) {
    (recorder, Box::new(collect))
}

struct Target {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Target {
    fn start(scene: &str) -> Self {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", "watched_child", "--ignored", "--nocapture"])
            .env(CHILD_VARIABLE, scene)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut target = Self { child, output };
        target.wait_until_ready();
        target
    }

    fn collect(&mut self) {
        writeln!(self.child.stdin.as_ref().unwrap()).unwrap();
        self.wait_until_ready();
    }

    fn wait_until_ready(&mut self) {
        assert!(self.output.any(|line| line.unwrap().ends_with(READY)), "the child ended");
    }
}

/// These tools can fail and still exit with 0, so only their output counts.
fn run(jdk: &Path, tool: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(jdk.join("bin").join(tool));
    let output = command.arg("-J-Duser.language=en").args(arguments).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    println!("$ {tool} {}\n{text}", arguments.join(" "));
    text
}

fn pairs(text: &str) -> Counters {
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    let own = pairs.filter(|(name, _)| !name.starts_with("sun.perfdata."));
    Counters(own.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

/// The cells of a table with one row, under these headings.
fn cells<const N: usize>(table: &str, headings: [&str; N]) -> [String; N] {
    let (head, row) = table.split_once('\n').unwrap();
    let columns = || head.split_whitespace().zip(row.split_whitespace());
    headings.map(|heading| columns().find(|&(name, _)| name == heading).unwrap().1.to_owned())
}

fn watch_with(jdk: &Path) {
    let _turn = turn();
    let mut target = Target::start("generational");
    let id = target.child.id();
    let pid = &*id.to_string();

    let program = env::current_exe().unwrap();
    let listing = format!("{pid} {}", program.file_name().unwrap().display());
    assert!(run(jdk, "jps", &["-lm"]).lines().any(|line| line.trim() == listing));
    let early = cells(&run(jdk, "jstat", &["-gcutil", pid]), COLLECTIONS);
    assert_eq!(early, ["0", "0.000", "0", "0.000", "0", "0.000", "0.000"]);

    target.collect();
    let table = run(jdk, "jstat", &["-gcutil", "-t", pid]);
    assert_eq!(cells(&table, COLLECTIONS), ["3", "0.012", "1", "0.040", "2", "0.002", "0.054"]);
    assert_eq!(cells(&table, ["O"]), ["25.00"]);
    assert_eq!(cells(&run(jdk, "jstat", &["-gc", pid]), ["OC", "OU"]), ["4096.0", "1024.0"]);
    assert!(cells(&table, ["Timestamp"])[0].parse::<f64>().is_ok());

    let printed = pairs(&run(jdk, "jcmd", &[pid, "PerfCounter.print"]));
    printed.assert(EXPECTED);
    assert_eq!(printed, Counters::of(id));
    let supported = pairs(&run(jdk, "jstat", &["-snap", pid]));
    supported.assert(&[("markstats.objects_marked", 70)]);
    supported.assert_absent(&["sun."]);
    let threads =
        run(jdk, "jstat", &["-J-Djstat.showUnsupported=true", "-name", r"sun\.threads\.", pid]);
    assert_eq!(cells(&threads, ["sun.threads.total_gc_cpu_time"]), ["554000000"]);

    let attach = run(jdk, "jcmd", &[pid, "VM.version"]);
    assert!(attach.contains("does not support the attach mechanism"));
    // Waiting closes the child's input. SIGQUIT would have ended it with another status.
    assert!(target.child.wait().unwrap().success());
    assert_eq!(path_of(id), None);
}

#[test]
#[ignore = "needs JDK17_HOME and JDK25_HOME"]
fn jstat_shows_dashes_for_collectors_that_cannot_run_and_still_adds_up_the_rest() {
    let _turn = turn();
    let mut target = Target::start("plain");
    target.collect();
    for jdk in ["JDK17_HOME", "JDK25_HOME"].map(outside) {
        let table = run(&jdk, "jstat", &["-gcutil", &target.child.id().to_string()]);
        assert_eq!(cells(&table, COLLECTIONS), ["-", "-", "1", "0.040", "-", "-", "0.040"]);
    }
    assert!(target.child.wait().unwrap().success());
}

#[test]
#[ignore = "needs JDK17_HOME"]
fn the_tools_of_jdk_17_read_exact_values_and_do_not_kill_the_process() {
    watch_with(&outside("JDK17_HOME"));
}

#[test]
#[ignore = "needs JDK25_HOME"]
fn the_tools_of_jdk_25_read_exact_values_and_do_not_kill_the_process() {
    watch_with(&outside("JDK25_HOME"));
}
