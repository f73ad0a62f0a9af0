//! The collector's phases and counters, as declared to its recorder.

use mark_stats::{Counter, Part, Phase, PhaseSpec, RecorderBuilder};

/// Rounds of card cleaning beside the mutator. Each leaves less for the final pause.
const CLEANING_ROUNDS: usize = 2;

/// What every worker does in one parallel phase, with the parts that it times.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// How it comes by its first work.
    pub seed: Option<Seed>,
    /// Follows references until there is no work left anywhere.
    pub trace: Option<Part>,
}

#[derive(Clone, Copy, Debug)]
pub enum Seed {
    /// Clears the mark bits, and marks the root.
    Roots { clear: Part, roots: Part },
    /// Queues the marked objects of dirty cards.
    Cards { find: Part },
}

/// One run of a parallel phase.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub phase: Phase,
    pub job: Job,
    /// Whether the mutator runs meanwhile.
    pub is_concurrent: bool,
}

/// The steps of every cycle.
#[derive(Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub steals: Counter,
}

impl Plan {
    pub fn declare(builder: &mut RecorderBuilder, concurrent: bool) -> Self {
        let steps: Vec<Step> =
            if concurrent { Self::concurrent(builder) } else { Self::stop_the_world(builder) };
        Self { steps, steals: builder.counter("steals") }
    }

    fn stop_the_world(builder: &mut RecorderBuilder) -> Vec<Step> {
        builder.kind("full");
        let phase: Phase = builder.phase(PhaseSpec::pause("mark").parallel());
        let job: Job = Job { seed: roots(builder, phase), trace: trace(builder, phase) };
        vec![Step { phase, job, is_concurrent: false }]
    }

    fn concurrent(builder: &mut RecorderBuilder) -> Vec<Step> {
        builder.kind("concurrent");
        let phase: Phase = builder.phase(PhaseSpec::pause("initial_pause").parallel());
        let job: Job = Job { seed: roots(builder, phase), trace: None };
        let mut steps: Vec<Step> = vec![Step { phase, job, is_concurrent: false }];

        let phase: Phase = builder.phase(PhaseSpec::concurrent("concurrent_mark").parallel());
        let job: Job = Job { seed: None, trace: trace(builder, phase) };
        steps.push(Step { phase, job, is_concurrent: true });

        let phase: Phase = builder.phase(PhaseSpec::concurrent("card_cleaning").parallel());
        let job: Job = Job { seed: cards(builder, phase), trace: trace(builder, phase) };
        steps.extend([Step { phase, job, is_concurrent: true }; CLEANING_ROUNDS]);

        let phase: Phase = builder.phase(PhaseSpec::pause("final_pause").parallel());
        let job: Job = Job { seed: cards(builder, phase), trace: trace(builder, phase) };
        steps.push(Step { phase, job, is_concurrent: false });
        steps
    }
}

fn roots(builder: &mut RecorderBuilder, phase: Phase) -> Option<Seed> {
    Some(Seed::Roots {
        clear: builder.part(phase, "clear_marks"),
        roots: builder.part(phase, "roots"),
    })
}

fn cards(builder: &mut RecorderBuilder, phase: Phase) -> Option<Seed> {
    Some(Seed::Cards { find: builder.part(phase, "find_cards") })
}

fn trace(builder: &mut RecorderBuilder, phase: Phase) -> Option<Part> {
    Some(builder.part(phase, "trace"))
}
