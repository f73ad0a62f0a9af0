//! `mark-stats report`.

mod line;
pub mod parts;
mod screen;

use std::fs;

use anyhow::{Context, Result, anyhow};

use crate::args::{self, Format, View};
use crate::input::StoredRun;
use crate::run::Run;
use crate::{output, page};

pub fn main(args: &args::Report) -> Result<()> {
    if let Some(html) = &args.view.html {
        output::check_not_among(html, &args.files)?;
    }
    let stored = StoredRun::open(&args.files)?;
    match args.cycle {
        Some(number) => show_cycle(stored, number, args.view.format),
        None => show(&Run::read(stored, &args.selection, args.view.html.is_some())?, &args.view),
    }
}

pub fn show(run: &Run, view: &View) -> Result<()> {
    run.facts.warnings.iter().for_each(|warning| output::warn(warning));
    output::print(&match view.format {
        Format::Table => screen::Screen(run).to_string(),
        Format::Line => line::Lines(run).to_string(),
    })?;
    match &view.html {
        Some(path) => {
            fs::write(path, page::render(run)?).with_context(|| path.display().to_string())
        }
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
    let facts = records.into_facts();
    facts.warnings.iter().for_each(|warning| output::warn(warning));
    let record = found.ok_or_else(|| match facts.coverage.numbers() {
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
