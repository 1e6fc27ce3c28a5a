//! Takes events off a failing run, and makes the rest smaller, for as long as it fails in the same way.

use viewproof_base::search::{Shrink, shrink};

use super::events::{Choice, Event};
use super::failure::Symptom;

/// No amount is lowered to this or more. A larger one is a device's seed, which is no plainer for being less.
const AMOUNT_LIMIT: u32 = 64;

impl Shrink for Event {
    fn simpler(&self) -> Vec<Self> {
        // No platform is plainer than another, and the simulation may have been kept from some.
        if self.what == Choice::OtherPlatform {
            return Vec::new();
        }
        let mut amounts = vec![1, self.amount / 2, self.amount - 1];
        amounts.dedup();
        amounts.retain(|amount| (1..self.amount.min(AMOUNT_LIMIT)).contains(amount));
        amounts.into_iter().map(|amount| Self { amount, ..self.clone() }).collect()
    }

    /// A run may describe the same events in other words, so only their number and their amounts count.
    fn has_shrunk(before: &[Self], after: &[Self]) -> bool {
        let size =
            |events: &[Self]| (events.len(), events.iter().map(|event| u64::from(event.amount)).sum::<u64>());
        size(after) < size(before)
    }
}

/// `run` returns the events that it met, which leaves out those that no longer apply.
pub(super) fn fewest(
    mut symptom: Symptom,
    events: Vec<Event>,
    run: impl Fn(Vec<Event>) -> Option<(Symptom, Vec<Event>)>,
) -> (Symptom, Vec<Event>) {
    let events = shrink(events, |candidate| {
        let (found, met) = run(candidate).filter(|(found, _)| found.kind == symptom.kind)?;
        symptom = found;
        Some(met)
    });
    (symptom, events)
}
