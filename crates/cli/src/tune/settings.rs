//! Picks the settings that are worth trying, from one run.

use std::ffi::OsString;

use crate::findings::{self, Finding, Sizes};
use crate::heap::{Prediction, Unpredictable, spare_memory};
use crate::libgc::{self, FREE_SPACE_DIVISOR, INITIAL_HEAP_SIZE};
use crate::run::Run;

/// Variables to put in a command's environment. The default has none.
#[derive(Clone, Default)]
pub struct Setting {
    pub variables: Vec<(&'static str, String)>,
    /// It starts libgc's markers, which takes the preloaded library and other CPUs.
    pub starts_markers: bool,
}

impl Setting {
    fn of(variable: &'static str, value: String) -> Self {
        Self { variables: vec![(variable, value)], starts_markers: false }
    }

    /// The user's own items of `MARK_STATS`, with any that this setting adds.
    pub fn items(&self) -> OsString {
        let mut items: OsString =
            if self.starts_markers { "markers,".into() } else { OsString::new() };
        items.extend(std::env::var_os("MARK_STATS"));
        items
    }

    /// As `VARIABLE=value` words.
    pub fn words(&self) -> Vec<String> {
        let words = self
            .variables
            .iter()
            .map(|(variable, value): &(&str, String)| format!("{variable}={value}"));
        words.chain(self.starts_markers.then(|| "MARK_STATS=markers".to_owned())).collect()
    }

    pub fn label(&self) -> String {
        Some(self.words().join(" "))
            .filter(|it: &String| !it.is_empty())
            .unwrap_or("default".into())
    }
}

/// At most three. No heap among them is over `bound` bytes.
pub fn worth_trying(run: &Run, bound: u64) -> Vec<Setting> {
    let found: Vec<Finding> = findings::of(run);
    let has = |name: &str| found.iter().any(|finding: &Finding| finding.name == name);
    let mut settings: Vec<Setting> = match run.model() {
        Ok(model) => {
            let sizes: Option<Sizes> = Sizes::choose(&model, bound, run.heap.limit, spare_memory());
            let sizes =
                sizes.into_iter().flat_map(|sizes: Sizes| [sizes.smaller, Some(sizes.advised)]);
            let sizes =
                sizes.flatten().filter(|it: &Prediction| findings::is_worth_showing(run, it.saves));
            sizes
                .map(|it: Prediction| Setting::of(INITIAL_HEAP_SIZE, libgc::size(it.size)))
                .collect()
        }
        Err(_) if !has("heap_size") => Vec::new(),
        Err(Unpredictable::Incremental) => vec![Setting::of(FREE_SPACE_DIVISOR, "1".to_owned())],
        Err(_) => {
            let most: u64 = Sizes::most(bound, run.heap.limit, spare_memory());
            let is_larger: bool = most >> 20 > run.heap.peak.unwrap_or(0) >> 20;
            Vec::from_iter(is_larger.then(|| Setting::of(INITIAL_HEAP_SIZE, libgc::size(most))))
        }
    };
    if has("one_worker") {
        settings
            .push(Setting { starts_markers: true, ..settings.last().cloned().unwrap_or_default() });
    }
    settings
}
