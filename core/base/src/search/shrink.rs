//! Makes a failing list of steps short and plain.

/// One step of a run, and the ways to make it plainer.
pub trait Shrink: Clone + PartialEq {
    /// Plainer forms of this step, in the order in which to try them.
    fn simpler(&self) -> Vec<Self>;

    /// Lists in which the step at `later` has been merged with an earlier one.
    fn merges(_steps: &[Self], _later: usize) -> Vec<Vec<Self>> {
        Vec::new()
    }

    /// Whether a round of shrinking made progress. The search ends after the first round that made none.
    fn has_shrunk(before: &[Self], after: &[Self]) -> bool {
        before != after
    }
}

/// Removes, merges and simplifies steps for as long as the run still fails.
///
/// `attempt` runs a list, and returns `None` if that no longer fails in the same way. Otherwise it returns the steps to
/// go on from: those that it was given, or only those that took effect.
pub fn shrink<S: Shrink>(steps: Vec<S>, attempt: impl FnMut(Vec<S>) -> Option<Vec<S>>) -> Vec<S> {
    let mut search = Search { best: steps, attempt };
    loop {
        let before = search.best.clone();
        search.remove_steps();
        search.merge_steps();
        search.simplify_steps();
        if !S::has_shrunk(&before, &search.best) {
            return search.best;
        }
    }
}

struct Search<S, F> {
    /// The last list that failed.
    best: Vec<S>,
    attempt: F,
}

impl<S: Shrink, F: FnMut(Vec<S>) -> Option<Vec<S>>> Search<S, F> {
    /// Goes on from the first candidate that fails. Returns `false` if none does.
    fn adopt_first(&mut self, candidates: impl IntoIterator<Item = Vec<S>>) -> bool {
        let Some(failing) = candidates.into_iter().find_map(&mut self.attempt) else { return false };
        self.best = failing;
        true
    }

    /// Removes spans from the end backwards, halving their length down to one step.
    fn remove_steps(&mut self) {
        let mut length = self.best.len();
        loop {
            let mut end = self.best.len();
            while end > 0 {
                let start = end.saturating_sub(length);
                let rest = [&self.best[..start], &self.best[end..]].concat();
                self.adopt_first([rest]);
                // The run may have dropped earlier steps too.
                end = start.min(self.best.len());
            }
            if length <= 1 {
                return;
            }
            length = length.div_ceil(2);
        }
    }

    fn merge_steps(&mut self) {
        for later in (1..self.best.len()).rev() {
            if later < self.best.len() {
                self.adopt_first(S::merges(&self.best, later));
            }
        }
    }

    fn simplify_steps(&mut self) {
        for index in 0..self.best.len() {
            while let Some(step) = self.best.get(index) {
                let steps = self.best.clone();
                let candidates = step.simpler().into_iter().map(|simpler| {
                    let mut candidate = steps.clone();
                    candidate[index] = simpler;
                    candidate
                });
                if !self.adopt_first(candidates) {
                    break;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Shrink for u32 {
        fn simpler(&self) -> Vec<Self> {
            Vec::from_iter(self.checked_sub(1))
        }
    }

    #[test]
    fn only_the_steps_that_matter_stay_and_each_is_as_small_as_it_can_be() {
        let fails = |steps: &[u32]| steps.contains(&3) && steps.iter().any(|step| *step >= 20);
        assert_eq!(shrink(vec![9, 3, 1, 4, 50, 7], |steps| fails(&steps).then_some(steps)), [3, 20]);
    }

    #[test]
    fn a_run_may_drop_steps_of_its_own() {
        let attempt = |steps: Vec<u32>| steps.contains(&5).then(|| vec![5]);
        assert_eq!(shrink(vec![1, 2, 5, 3, 4, 6], attempt), [5]);
    }
}
