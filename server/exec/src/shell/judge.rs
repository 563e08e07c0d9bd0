//! Collects findings, and bounds the work. The modules beside this one each add the methods for one
//! part of the shell's grammar, or for one family of programs.

use std::collections::HashSet;

use super::budget::Budget;
use super::judgement::{Judgement, Nature, Part, Use};
use super::state::{Flow, State};

const MAX_DEPTH: usize = 100;
/// Loops are unrolled, so the work needs a bound of its own.
const MAX_STEPS: usize = 5_000;

#[derive(Default)]
pub struct Judge {
    pub found: Judgement,
    pub budget: Budget,
    depth: usize,
    steps: usize,
}

impl Judge {
    pub fn finish(mut self) -> Judgement {
        if self.budget.is_spent() {
            self.unparsed("it has too many steps, or expands to too much");
        }
        // Each use costs the caller a look at the disk, and loops repeat them.
        let mut seen = HashSet::new();
        self.found.uses.retain(|used| seen.insert(used.clone()));
        self.found
    }

    pub fn unparsed(&mut self, why: &'static str) {
        self.part(Part { words: Vec::new(), dir: None, nature: Nature::Unparsed(why) });
    }

    pub fn part(&mut self, part: Part) {
        if !self.found.parts.contains(&part) {
            self.found.parts.push(part);
        }
    }

    pub fn record_use(&mut self, used: Use) {
        self.found.uses.push(used);
    }

    /// Runs `step` one level deeper, unless a limit has been reached.
    pub fn nested(&mut self, state: &State, step: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            self.budget.exhaust();
        }
        if !self.budget.spend(state.cost()) {
            return Flow::with_state(state);
        }
        if self.depth >= MAX_DEPTH {
            self.unparsed("it is too deeply nested");
            return Flow::with_state(state);
        }
        self.depth += 1;
        let flow = step(self);
        self.depth -= 1;
        flow
    }
}
