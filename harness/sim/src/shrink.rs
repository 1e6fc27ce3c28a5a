//! Makes a failing list of steps short and plain. It works on their JSON, so every kind of step shrinks alike.

use serde_json::Value;

use crate::script::Script;

/// Removes and merges steps, drops keys and lowers numbers for as long as `fails` holds.
pub(crate) fn shortest<S: Script>(steps: &[S], mut fails: impl FnMut(&[S]) -> bool) -> Vec<Value> {
    let mut fails = |steps: &[Value]| {
        steps.iter().map(S::deserialize).collect::<Result<Vec<S>, _>>().is_ok_and(|steps| fails(&steps))
    };
    let mut best: Vec<Value> = steps.iter().map(plain).collect();
    loop {
        let before = best.clone();
        remove_steps(&mut best, &mut fails);
        merge_counts(&mut best, &mut fails);
        simplify_steps(&mut best, &mut fails);
        if best == before {
            // Dropped keys come back with their defaults, so that each step says all that it does.
            return best.iter().map(|step| plain(&S::deserialize(step).expect("it has run"))).collect();
        }
    }
}

fn plain(step: &impl Script) -> Value {
    serde_json::to_value(step).expect("a step is plain data")
}

fn remove_steps(best: &mut Vec<Value>, fails: &mut impl FnMut(&[Value]) -> bool) {
    let lengths = std::iter::successors(Some(best.len()), |length| (*length > 1).then(|| length.div_ceil(2)));
    for length in lengths {
        let mut end = best.len();
        while end > 0 {
            let start = end.saturating_sub(length);
            let rest = [&best[..start], &best[end..]].concat();
            if fails(&rest) {
                *best = rest;
            }
            end = start;
        }
    }
}

/// Many short stretches of frames are often needed only for their sum.
fn merge_counts(best: &mut Vec<Value>, fails: &mut impl FnMut(&[Value]) -> bool) {
    let count = |step: &Value| step.pointer("/frames/count")?.as_u64();
    for later in (1..best.len()).rev() {
        let Some(earlier) = best[..later].iter().rposition(|step| count(step).is_some()) else { continue };
        let Some(sum) = count(&best[earlier]).zip(count(&best[later])).map(|(a, b)| a + b) else { continue };
        let merged = [(earlier, later), (later, earlier)].map(|(kept, gone)| {
            let mut steps = best.clone();
            steps[kept]["frames"]["count"] = sum.into();
            steps.remove(gone);
            steps
        });
        if let Some(steps) = merged.into_iter().find(|steps| fails(steps)) {
            *best = steps;
        }
    }
}

fn simplify_steps(best: &mut Vec<Value>, fails: &mut impl FnMut(&[Value]) -> bool) {
    for index in 0..best.len() {
        let with = |best: &[Value], step| [&best[..index], &[step], &best[index + 1..]].concat();
        while let Some(plainer) =
            simpler(&best[index]).into_iter().map(|step| with(best, step)).find(|steps| fails(steps))
        {
            *best = plainer;
        }
    }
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
