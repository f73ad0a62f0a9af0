//! Outputs that are dropped, full or blocked.

use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind, Write};
use std::sync::Barrier;
use std::{iter, thread};

use mark_stats::export::TraceWriter;

use crate::cycles;
use crate::support::Clocks;
use crate::timeline::{Timeline, written};

/// An output that a closure stands in for.
struct Output<F>(F);

impl<F: FnMut(&[u8]) -> io::Result<usize>> Write for Output<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
struct Disk {
    bytes: RefCell<Vec<u8>>,
    room: Cell<usize>,
}

impl Disk {
    fn file(&self) -> impl Write {
        Output(|bytes: &[u8]| {
            let taken = bytes.len().min(self.room.get());
            self.room.set(self.room.get() - taken);
            self.bytes.borrow_mut().extend(&bytes[..taken]);
            if taken == 0 { Err(ErrorKind::StorageFull.into()) } else { Ok(taken) }
        })
    }

    fn writer(&self) -> TraceWriter<impl Write> {
        self.room.set(usize::MAX);
        TraceWriter::new(self.file()).unwrap()
    }
}

#[test]
fn dropping_the_writer_closes_the_array() {
    let (mut out, records) = (Vec::new(), cycles::serial());
    TraceWriter::new(&mut out).unwrap().append(&records).unwrap();
    assert_eq!(out, written(&records));
}

#[test]
fn a_file_that_was_never_closed_lacks_only_the_bracket() {
    let disk = Disk::default();
    let mut writer = disk.writer();
    writer.append(cycles::serial()).unwrap();
    let mended = [&disk.bytes.borrow()[..], b"]"].concat();
    assert_eq!(Timeline::parse(&mended).cycles().len(), 2);
}

#[test]
fn a_full_disk_is_an_error_at_the_start_and_at_the_finish() {
    let disk = Disk::default();
    assert_eq!(TraceWriter::new(disk.file()).unwrap_err().kind(), ErrorKind::StorageFull);

    let writer = disk.writer();
    disk.room.set(0);
    assert_eq!(writer.finish().err().unwrap().kind(), ErrorKind::StorageFull);
}

#[test]
fn writing_resumes_at_the_byte_that_failed() {
    let (disk, records) = (Disk::default(), cycles::serial());
    let mut writer = disk.writer();
    disk.room.set(50);
    assert_eq!(writer.append(&records[..1]).unwrap_err().kind(), ErrorKind::StorageFull);

    disk.room.set(usize::MAX);
    writer.append(&records[1..]).unwrap();
    writer.finish().unwrap();
    assert_eq!(*disk.bytes.borrow(), written(&records));
}

#[test]
fn an_interrupted_write_is_tried_again() {
    let (mut out, mut is_interrupted, records) = (Vec::new(), false, cycles::serial());
    let output = Output(|bytes: &[u8]| {
        is_interrupted = !is_interrupted;
        if is_interrupted { Err(ErrorKind::Interrupted.into()) } else { out.write(&bytes[..1]) }
    });
    let mut writer = TraceWriter::new(output).unwrap();
    writer.append(&records).unwrap();
    writer.finish().unwrap();
    assert_eq!(out, written(&records));
}

#[test]
fn an_output_that_keeps_failing_leaves_a_bounded_backlog() {
    let (disk, records) = (Disk::default(), cycles::parallel());
    let mut writer = disk.writer();
    disk.room.set(0);
    assert!(iter::repeat_n(&records, 1000).all(|records| writer.append(records).is_err()));

    disk.room.set(usize::MAX);
    writer.finish().unwrap();
    assert!(disk.bytes.borrow().len() < 70_000);
    Timeline::parse(&disk.bytes.borrow());
}

#[test]
fn recording_goes_on_while_the_output_is_blocked() {
    let recorder = Clocks::default().builder(1).queue(2).build().unwrap();
    let run_cycle = || drop(recorder.begin_cycle().unwrap().finish().unwrap());
    run_cycle();

    let (blocked, released) = (Barrier::new(2), Barrier::new(2));
    let output = Output(|bytes: &[u8]| {
        if str::from_utf8(bytes).unwrap().contains("cycles") {
            blocked.wait();
            released.wait();
        }
        Ok(bytes.len())
    });
    thread::scope(|scope| {
        scope.spawn(|| TraceWriter::new(output).unwrap().append(recorder.drain_queue()).unwrap());
        blocked.wait();
        (0..3).for_each(|_| run_cycle());
        released.wait();
    });
    assert_eq!((recorder.summary().cycles(), recorder.summary().records_lost()), (4, 1));
}

#[test]
fn appending_what_is_queued_ends_though_cycles_come_faster_than_they_are_written() {
    let recorder = Clocks::default().builder(1).queue(1000).build().unwrap();
    let run_cycles = || (0..200).for_each(|_| drop(recorder.cycle().finish().unwrap()));
    let mut out = Vec::new();
    let output = Output(|bytes: &[u8]| {
        run_cycles();
        out.write(bytes)
    });
    let mut writer = TraceWriter::new(output).unwrap();
    writer.append(recorder.take_queued()).unwrap();
    drop(writer);
    assert_eq!(Timeline::parse(&out).cycles().len(), 200);
}
