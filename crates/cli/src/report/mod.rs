//! `mark-stats report`.

mod line;
pub mod parts;
pub mod scaling;
mod screen;

use anyhow::{Context, Result, anyhow, ensure};
use mark_stats::CycleRecord;

use crate::args::{self, Format, View};
use crate::input::{Facts, Header, Progress, StoredRun};
use crate::run::Run;
use crate::{output, page};

pub fn main(args: &args::Report) -> Result<()> {
    if let Some(html) = &args.view.html {
        output::check_not_among(html, &args.files)?;
    }
    if let Some(number) = args.cycle {
        return show_cycle(StoredRun::open(&args.files)?, number, args.view.format);
    }
    let progress: Progress = Progress::over(&args.files);
    let read = |stored: StoredRun| Run::read(stored, &args.selection, args.view.html.is_some());
    let stored: Vec<StoredRun> = StoredRun::open_several(&args.files, &progress)?;
    let mut runs: Vec<Run> = stored.into_iter().map(read).collect::<Result<_>>()?;
    drop(progress);

    // The run with the most workers is the one whose losses the others explain.
    runs.sort_by_key(|run: &Run| run.cycles.workers.map(|(_, most): (_, usize)| most));
    let mut run: Run = runs.pop().context("there is no run to report on")?;
    for other in &runs {
        add_baseline(&mut run, other).with_context(|| other.facts.name.clone())?;
        for warning in other.all_warnings() {
            output::warn(&format!("{}: {warning}", other.facts.name));
        }
    }
    show_among(&run, &runs, &args.view, output::print)
}

fn add_baseline(run: &mut Run, other: &Run) -> Result<()> {
    let program =
        |run: &Run| run.facts.header.as_ref().and_then(|header: &Header| header.program.clone());
    let refusal =
        || format!("this is a run of another program than {}; use compare", run.facts.name);
    ensure!(program(run).zip(program(other)).is_none_or(|(own, other)| own == other), refusal());
    match run.cycles.summary.as_mut().zip(other.cycles.summary.as_ref()) {
        Some((own, other)) => own.add_baseline(other).with_context(refusal),
        None => Ok(()),
    }
}

pub fn show(run: &Run, view: &View, print: fn(&str) -> Result<()>) -> Result<()> {
    show_among(run, &[], view, print)
}

fn show_among(run: &Run, others: &[Run], view: &View, print: fn(&str) -> Result<()>) -> Result<()> {
    run.facts.warnings.iter().for_each(|warning: &String| output::warn(warning));
    print(&match view.format {
        // The recorder's warnings follow the table, so that the findings stay the first lines.
        Format::Table => {
            let warnings: String = run
                .recorder_warnings()
                .iter()
                .map(|it: &String| format!("warning: {it}\n"))
                .collect();
            screen::Screen { run, others }.to_string() + &warnings
        }
        Format::Line => {
            run.recorder_warnings().iter().for_each(|warning: &String| output::warn(warning));
            [run].into_iter().chain(others).map(|run: &Run| line::Lines(run).to_string()).collect()
        }
    })?;
    match &view.html {
        Some(path) => page::write_run(run, path),
        None => Ok(()),
    }
}

fn show_cycle(stored: StoredRun, number: u64, format: Format) -> Result<()> {
    let (mut records, mut found) = (stored.records()?, None);
    while let Some(record) = records.next()? {
        if record.number() == number {
            found = Some(record);
        }
    }
    let facts: Facts = records.into_facts();
    facts.warnings.iter().for_each(|warning: &String| output::warn(warning));
    let record: Box<CycleRecord> = found.ok_or_else(|| match facts.coverage.numbers() {
        Some((first, last)) => {
            anyhow!("{}: there is no cycle {number} among those from {first} to {last}", facts.name)
        }
        None => anyhow!("{}: there are no cycles", facts.name),
    })?;
    output::print(&match format {
        Format::Table => format!("{record}\n"),
        Format::Line => format!("{}\n", record.line()),
    })
}
