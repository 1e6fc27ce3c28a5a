//! What differs between two captures, for a terminal.

use viewproof::inspect::{
    BufferComparison, BufferDifference, BufferRow, Change, Comparison, LinePair, Opening, PairEntry,
    PassDifference, PixelComparison, SideBySide, ValuePair,
};

use super::text::{MAX_NOTES_ON_A_LINE, history, lines, opening_line, row_values};
use crate::console::counted;

const ABSENT: &str = "(none)";

fn pair(PairEntry { label, old, new, has_other_output, has_own_change }: &PairEntry) -> Option<String> {
    let state = match (has_own_change, has_other_output) {
        (true, true) => "changed, and so did its results",
        (true, false) => "changed, with the same results",
        (false, true) => "has other results, from what earlier work gave it",
        (false, false) => return None,
    };
    Some(match (old, new) {
        (Some(old), Some(new)) if old == new => format!("pass {new} {label:?} {state}"),
        (Some(old), Some(new)) => format!("pass {new} {label:?}, which was pass {old}, {state}"),
        (None, Some(new)) => format!("pass {new} {label:?} is only in the new capture"),
        (old, None) => format!("pass {} {label:?} is only in the old capture", (*old)?),
    })
}

pub fn pairs(comparison: &Comparison, opening: Option<Opening>) -> String {
    let pairs = comparison.pairs();
    let mut text = vec![comparison.cause().unwrap_or("the two have the same results").to_owned()];
    text.extend(pairs.iter().filter_map(pair));
    let (paired, unpaired): (Vec<_>, Vec<_>) = pairs
        .iter()
        .filter(|one| pair(one).is_none())
        .partition(|one| one.old.is_some() && one.new.is_some());
    text.push(format!("passes that are the same in both: {}", paired.len()));
    if !unpaired.is_empty() {
        text.push(format!("passes that lie before the other capture's start: {}", unpaired.len()));
    }
    if let Some(opening) = opening.filter(|_| comparison.cause().is_some()) {
        text.push(opening_line(opening));
    }
    lines(text)
}

fn change(Change { kind, name, old, new, call, calls, .. }: &Change) -> String {
    let kind = format!("{kind:?}").to_lowercase();
    let place = match (call, calls) {
        (Some(call), 2..) => format!(" · call {call} and {} more", calls - 1),
        (Some(call), _) => format!(" · call {call}"),
        (None, _) => String::new(),
    };
    if old.is_none() && new.is_none() {
        return format!("  {kind}: {name}{place}");
    }
    let [old, new] = [old, new].map(|side| side.as_deref().unwrap_or(ABSENT));
    format!("  {kind}: {name}{place}\n    old  {old}\n    new  {new}")
}

pub fn changes(changes: &[Change]) -> String {
    if changes.is_empty() {
        "  all that it is given is the same\n".into()
    } else {
        lines(changes.iter().map(change))
    }
}

pub fn pass(difference: &PassDifference) -> String {
    let PassDifference { label, old, new, outputs, buffers, more_changes, .. } = difference;
    let mut text = vec![format!("pass {new} {label:?}, which was pass {old}")];
    for output in outputs {
        let [x, y] = output.texels.furthest;
        let count = counted(output.texels.count as usize, "texel");
        text.push(format!("  {} differs in {count}, and most at ({x}, {y})", output.name));
    }
    for BufferDifference { name, old, new, call, .. } in buffers {
        let old = old.as_deref().unwrap_or(ABSENT);
        text.push(format!(
            "  its results first differ at {name} · call {call}\n    old  {old}\n    new  {new}"
        ));
    }
    let more = if *more_changes > 0 {
        format!("  and {more_changes} more, which --call has\n")
    } else {
        String::new()
    };
    lines(text) + &changes(&difference.changes) + &more
}

fn value(ValuePair { name, old, new, is_first_difference, .. }: &ValuePair) -> String {
    let mark = if *is_first_difference { "  ◀ they part here" } else { "" };
    match [old, new].map(|side| side.as_deref().unwrap_or(ABSENT)) {
        ["", ""] => format!("      │     → {name}"),
        [old, new] if old == new => format!("      │     → {name} = {new}"),
        [old, new] => {
            format!("      │     ≠ {name}{mark}\n      │         old  {old}\n      │         new  {new}")
        }
    }
}

pub fn side_by_side(both: &SideBySide) -> String {
    let sources = [&both.old, &both.new].map(|side| Vec::from_iter(side.trace.source.lines()));
    let source = |side: usize, number: u32| sources[side][number as usize - 1].trim_end();
    let mut text = vec![format!("{}, in shader {:?}", both.new.trace.entry_point, both.new.trace.module)];
    text.push(match both.parting() {
        Some((line, value)) => {
            format!("they part at `{}`, in line {}", value.name, line.new.or(line.old).unwrap_or(0))
        }
        None => "each value is the same in both".into(),
    });
    for LinePair { old, new, is_edited, values } in both.lines.iter().filter(|line| !line.values.is_empty()) {
        if let Some(old) = old.filter(|_| *is_edited) {
            text.push(format!("{old:5} - {}", source(0, old)));
        }
        if let Some(new) = *new {
            text.push(format!("{new:5} {} {}", if *is_edited { '+' } else { '│' }, source(1, new)));
        }
        let skipped = values.len().saturating_sub(MAX_NOTES_ON_A_LINE);
        if skipped > 0 {
            text.push(format!("      │     ({}, which --json has)", counted(skipped, "earlier value")));
        }
        text.extend(values[..skipped].iter().filter(|one| one.is_first_difference).map(value));
        text.extend(values[skipped..].iter().map(value));
    }
    if both.old.trace.is_cut || both.new.trace.is_cut {
        text.push("only the first values are kept, so later ones are not compared".into());
    }
    text.push(format!("what call {} is given:", both.new.call.entry.number));
    lines(text) + &changes(&both.changes)
}

pub fn pixel(PixelComparison { old, new, side_by_side: both }: &PixelComparison) -> String {
    let values = both.as_ref().map_or(String::new(), |both| {
        let [old, new] = both.invocations.map(super::text::invocation_name);
        format!("\nthe old {old} and the new {new} ran {}", side_by_side(both))
    });
    format!("old {}new {}{values}\n", history(old), history(new))
}

pub fn buffer(BufferComparison { old, new, next_difference }: &BufferComparison) -> String {
    let mut text = vec![format!("{} · {:?}, {} bytes", new.binding, new.label, new.size)];
    for row @ BufferRow { field, .. } in &new.rows {
        let is_same = |other: &&BufferRow| {
            other.field.name == field.name && (!field.name.is_empty() || other.field.offset == field.offset)
        };
        let other = old.iter().flat_map(|old| &old.rows).find(is_same).map_or(ABSENT.into(), row_values);
        let name = if field.name.is_empty() { String::new() } else { format!("{}: ", field.name) };
        let heading = format!("  +{:<6} {name}{}", field.offset, field.ty);
        text.push(match row_values(row) {
            own if own == other => format!("{heading} = {own}"),
            own => format!("{heading}\n    old  {other}\n    new  {own}"),
        });
    }
    if let Some(byte) = next_difference {
        text.push(format!("they next differ at {}+{byte}", new.binding));
    }
    lines(text)
}
