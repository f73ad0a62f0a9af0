//! Turns cycles into events.

use std::borrow::Cow;
use std::io;
use std::time::Duration;

use super::object::Object;
use super::placement::{Place, Placement};
use super::spans::{self, Bar};
use super::tracks::{Row, Track, Tracks};
use super::{args, nesting};
use crate::record::CycleRecord;

/// The same for every event. It is not the process's real id.
const PID: u64 = 1;

/// Takes each event as it is made.
pub(super) type Emit<'a> = &'a mut dyn FnMut(&Object) -> io::Result<()>;

#[derive(Default)]
pub(super) struct Drawing {
    tracks: Tracks,
    placement: Placement,
}

impl Drawing {
    /// The first event of a file.
    pub(super) fn title() -> Object {
        naming("process_name", "GC")
    }

    /// To be called when events were lost, since the names of tracks may be among them.
    pub(super) fn forget_names(&mut self) {
        self.tracks.forget_names();
    }

    pub(super) fn add_cycle(&mut self, record: &CycleRecord, emit: Emit<'_>) -> io::Result<()> {
        let place: Place = self.placement.place(record);
        for (name, offset, args) in args::samples(record) {
            let time: Duration = place.start.saturating_add(offset);
            emit(event("C", name).micros("ts", time).object("args", &args))?;
        }
        self.draw(record, &place, Row::Cycles, spans::of_cycle(record), emit)?;
        for (worker, bars) in spans::of_workers(record) {
            self.draw(record, &place, Row::Worker(worker), bars, emit)?;
        }
        Ok(())
    }

    fn draw(
        &mut self,
        record: &CycleRecord,
        place: &Place,
        row: Row,
        bars: Vec<Bar<'_>>,
        emit: Emit<'_>,
    ) -> io::Result<()> {
        let in_trace = |offset: Duration| place.start.saturating_add(offset);
        for strand in nesting::strands(bars) {
            let track: Track = self.tracks.claim(row, in_trace(strand.start)..in_trace(strand.end));
            if let Some(name) = track.new_name {
                emit(naming("thread_name", &name).count("tid", track.id as u64))?;
            }
            for bar in strand.bars {
                let name: Cow<'_, str> = bar.subject.name(record, place.follows_step);
                let mut span: Object = event(if bar.length.is_some() { "X" } else { "i" }, &name);
                span.count("tid", track.id as u64).text("cat", bar.subject.category());
                span.micros("ts", in_trace(bar.start));
                if let Some(length) = bar.drawn_length() {
                    span.micros("dur", length);
                }
                emit(span.object("args", &args::of_span(record, &bar)))?;
            }
        }
        Ok(())
    }
}

fn event(phase: &str, name: &str) -> Object {
    let mut event: Object = Object::default();
    event.text("ph", phase).text("name", name).count("pid", PID);
    event
}

fn naming(what: &str, name: &str) -> Object {
    let mut event: Object = event("M", what);
    event.object("args", Object::default().text("name", name));
    event
}
