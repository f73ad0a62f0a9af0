//! A comparison as a page.

use std::cmp::Ordering::{Equal, Less};

use super::{Change, Comparison, NOTABLE_RATIO, Totals, each, programs, warnings};
use crate::args::Figure;
use crate::page::{Chart, Group, Ink, Runs, Tone, Unit};
use crate::units::{name, plural};

impl Comparison {
    pub(super) fn page(&self) -> Runs {
        let verdict: String = self.verdict();
        let (lead, rest): (&str, &str) = verdict.split_once(": ").unwrap_or((&verdict, ""));
        let mut sentences: Vec<String> = rest.lines().map(str::to_owned).collect();
        if let Some(letter) = sentences.first_mut().and_then(|it: &mut String| it.get_mut(..1)) {
            letter.make_ascii_uppercase();
        }
        let figures = [self.figure]
            .into_iter()
            .chain(self.others().into_iter().map(|it: (Figure, Change)| it.0));
        let [old, new]: [u64; 2] = self.sides.each_ref().map(|it: &Vec<Totals>| it.len() as u64);
        Runs {
            title: programs(&self.sides).into_iter().next().unwrap_or("Old and new".to_owned()),
            subtitle: "GC comparison",
            setting: vec![plural(old, "old run"), plural(new, "new run")],
            warnings: warnings(&self.sides),
            tone: self.tone(),
            lead: lead.to_owned(),
            sentences,
            charts: figures.filter_map(|figure: Figure| self.chart(figure)).collect(),
            tables: self.tables(),
        }
    }

    fn tone(&self) -> Tone {
        let has_risen = |(_, it): &(Figure, Change)| it.direction_beyond(NOTABLE_RATIO).is_gt();
        match self.judged.direction() {
            _ if self.failure().is_some() => Tone::Bad,
            Some(Less | Equal) if self.others().iter().any(has_risen) => Tone::Caution,
            None | Some(Equal) => Tone::Neutral,
            Some(Less) => Tone::Good,
            Some(_) => Tone::Bad,
        }
    }

    fn chart(&self, figure: Figure) -> Option<Chart> {
        let values: [Vec<f64>; 2] =
            each(&self.sides, |run: &Totals| self.unit.figure_of(run, figure))?;
        let sides = [("old", Ink::Grey), ("new", Ink::Blue)].into_iter().zip(&self.sides);
        let groups = sides.zip(values).map(|(((label, ink), runs), values)| Group {
            label: label.to_owned(),
            tick: label.to_owned(),
            ink,
            runs: runs.iter().map(|run: &Totals| name(&run.name)).zip(values).collect(),
        });
        let unit: Unit = if figure == Figure::PeakHeap { Unit::Bytes } else { Unit::Time };
        Some(Group::chart(self.unit.label(figure), unit, groups.collect()))
    }
}
