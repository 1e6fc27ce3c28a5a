//! Takes events off a failing run, and makes the rest smaller, for as long as it fails in the same way.

use super::events::Event;
use super::failure::Symptom;

/// A run gives the events that it met, which leaves out those that no longer apply.
pub(super) fn fewest(
    symptom: Symptom,
    events: Vec<Event>,
    run: impl Fn(&[Event]) -> Option<(Symptom, Vec<Event>)>,
) -> (Symptom, Vec<Event>) {
    let mut best = (symptom, events);
    let adopt = |best: &mut (Symptom, Vec<Event>), events: &[Event]| {
        run(events).filter(|(symptom, _)| symptom.kind == best.0.kind).map(|found| *best = found).is_some()
    };
    loop {
        let before = best.1.clone();
        for length in
            std::iter::successors(Some(before.len()), |length| (*length > 1).then(|| length.div_ceil(2)))
        {
            let mut end = best.1.len();
            while end > 0 {
                let start = end.saturating_sub(length);
                let rest = [&best.1[..start], &best.1[end..]].concat();
                adopt(&mut best, &rest);
                end = start.min(best.1.len());
            }
        }
        for index in 0..best.1.len() {
            while let Some(amount) = best.1.get(index).map(|event| event.amount) {
                let mut lesser = vec![1, amount / 2, amount - 1];
                lesser.dedup();
                // A device's seed is a name, and one that is less by 1 is no plainer.
                lesser.retain(|lesser| (1..amount.min(64)).contains(lesser));
                let is_lowered = lesser.into_iter().any(|amount| {
                    let mut events = best.1.clone();
                    events[index].amount = amount;
                    adopt(&mut best, &events)
                });
                if !is_lowered {
                    break;
                }
            }
        }
        let size = |events: &[Event]| {
            (events.len(), events.iter().map(|event| u64::from(event.amount)).sum::<u64>())
        };
        if size(&best.1) >= size(&before) {
            return best;
        }
    }
}
