//! Which cases run, and how they did.

pub const CYCLES: usize = 20;
pub const FEWEST_RIGHT: usize = 18;
pub const MOST_FALSE_ALARMS: usize = 1;

pub struct Score {
    words: Vec<String>,
    pub is_busy: bool,
    pub is_verbose: bool,
    checks: usize,
    misses: usize,
}

impl Score {
    pub fn new(arguments: Vec<String>) -> Self {
        let (flags, words): (Vec<_>, _) =
            arguments.into_iter().partition(|it| it.starts_with("--"));
        let has = |flag: &str| flags.iter().any(|given| given == flag);
        Self { words, is_busy: has("--busy"), is_verbose: has("--verbose"), checks: 0, misses: 0 }
    }

    pub fn wants(&self, name: &str, holds_when_busy: bool) -> bool {
        let is_named = self.words.is_empty() || self.words.iter().any(|word| name.contains(word));
        is_named && (holds_when_busy || !self.is_busy)
    }

    pub fn report(&mut self, holds: bool, text: &str) {
        println!("{} {text}", if holds { "ok  " } else { "MISS" });
        self.checks += 1;
        self.misses += usize::from(!holds);
    }

    /// A run in which nothing could be checked has shown nothing.
    pub fn all_held(&self) -> bool {
        println!("{} of {} checks hold", self.checks - self.misses, self.checks);
        self.checks > 0 && self.misses == 0
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
