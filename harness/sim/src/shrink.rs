//! Makes a failing list of steps short and plain. It works on their JSON, so every kind of step shrinks alike.

use serde_json::Value;
use viewproof_base::search::{Shrink, shrink};

use crate::script::Script;

#[derive(Clone, PartialEq)]
struct JsonStep(Value);

impl JsonStep {
    fn of(step: &impl Script) -> Self {
        Self(serde_json::to_value(step).expect("a step is plain data"))
    }

    /// `None` unless the step runs frames.
    fn frame_count(&self) -> Option<u64> {
        self.0.pointer("/frames/count")?.as_u64()
    }
}

impl Shrink for JsonStep {
    fn simpler(&self) -> Vec<Self> {
        simpler(&self.0).into_iter().map(Self).collect()
    }

    /// Many short stretches of frames are often needed only for their sum, so one may take over the one before it, or
    /// be taken over by it.
    fn merges(steps: &[Self], later: usize) -> Vec<Vec<Self>> {
        let Some(later_count) = steps[later].frame_count() else { return Vec::new() };
        let stretch = (0..later).rev().find_map(|index| Some((index, steps[index].frame_count()?)));
        let Some((earlier, earlier_count)) = stretch else { return Vec::new() };
        let merge = |kept: usize, removed: usize| {
            let mut merged = steps.to_vec();
            merged[kept].0["frames"]["count"] = (earlier_count + later_count).into();
            merged.remove(removed);
            merged
        };
        vec![merge(earlier, later), merge(later, earlier)]
    }
}

/// Removes and merges steps, drops keys and lowers numbers for as long as `fails` holds.
pub(crate) fn shortest<S: Script>(steps: &[S], mut fails: impl FnMut(&[S]) -> bool) -> Vec<Value> {
    let best = shrink(steps.iter().map(JsonStep::of).collect(), |candidate| {
        let typed: Vec<S> =
            candidate.iter().map(|step| S::deserialize(&step.0).ok()).collect::<Option<_>>()?;
        fails(&typed).then_some(candidate)
    });
    // Dropped keys come back with their defaults, so that each step says all that it does.
    best.iter().map(|step| JsonStep::of(&S::deserialize(&step.0).expect("it has run")).0).collect()
}

/// Each value with one key fewer, or with one number nearer to zero.
fn simpler(value: &Value) -> Vec<Value> {
    match value {
        Value::Number(number) => {
            let number = number.as_i64().unwrap_or(0);
            let mut nearer = vec![0, number / 2, number - number / 8, number - number.signum()];
            nearer.dedup();
            nearer.into_iter().filter(|nearer| *nearer != number).map(Value::from).collect()
        }
        Value::Array(items) => (0..items.len())
            .flat_map(|index| {
                simpler(&items[index]).into_iter().map(move |item| replaced(value, index, item))
            })
            .collect(),
        Value::Object(keys) => {
            let without = |key| {
                keys.iter().filter(|(other, _)| *other != key).map(|(k, v)| (k.clone(), v.clone())).collect()
            };
            let plainer = keys.iter().flat_map(|(key, held)| {
                simpler(held).into_iter().map(move |held| replaced(value, key, held))
            });
            keys.keys().map(without).chain(plainer).collect()
        }
        _ => Vec::new(),
    }
}

fn replaced(whole: &Value, place: impl serde_json::value::Index, part: Value) -> Value {
    let mut whole = whole.clone();
    whole[place] = part;
    whole
}
