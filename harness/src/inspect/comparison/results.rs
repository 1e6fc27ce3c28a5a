//! Where two passes leave their buffers with other contents.

use std::collections::BTreeMap;

use serde::Serialize;
use viewproof_reference::private::command::Memory;
use viewproof_reference::private::debug::{Bound, ChangedField, Stepper};

use super::super::Paused;
use super::super::buffers::element_name;
use super::changes::CallPair;
use crate::Error;

/// The first field of a buffer that the two passes leave with other values.
#[derive(Clone, Debug, Serialize)]
pub struct BufferDifference {
    /// The field's, as in WGSL.
    pub name: String,
    pub old: Option<String>,
    pub new: String,
    /// The last call of the new pass that has the buffer.
    pub call: u32,
    pub part: String,
}

/// Returns each call's storage bindings, if they hold a buffer that the pass writes.
fn written_bindings(side: Paused<'_>, stepper: &mut Stepper<'_>) -> Result<Vec<Vec<Bound>>, Error> {
    let written = Vec::from_iter(side.pass.outputs().iter().map(|output| output.memory().address()));
    let is_written = |bound: &Bound| {
        let mut buffers = (0..bound.resources.len()).filter_map(|element| bound.buffer(element));
        buffers.any(|range| written.contains(&Memory::Buffer(&range.buffer).address()))
    };
    let mut calls = Vec::new();
    stepper.for_each_call(|call| {
        let bound = call.bound().into_iter();
        calls.push(bound.filter(|bound| bound.shader().is_some() && is_written(bound)).collect());
    })?;
    Ok(calls)
}

pub(super) fn buffer_differences(
    sides: [Paused<'_>; 2],
    pairs: &[CallPair],
) -> Result<Vec<BufferDifference>, Error> {
    if !sides.iter().all(|side| side.pass.has_stores()) {
        return Ok(Vec::new());
    }
    let mut steppers = sides.map(Paused::stepper);
    let olds = written_bindings(sides[0], &mut steppers[0])?;
    let news = written_bindings(sides[1], &mut steppers[1])?;
    steppers[0].seek_bindings(olds.len() as u32)?;
    steppers[1].seek_bindings(news.len() as u32)?;

    // Many calls may share a binding, which is compared once, with the last of them.
    let mut last_users = BTreeMap::new();
    for (old_call, call) in pairs.iter().filter_map(|pair| pair.old.zip(pair.new)) {
        for new in &news[call as usize] {
            let Some(old) = olds[old_call as usize].iter().find(|old| old.name == new.name) else { continue };
            for element in 0..new.resources.len() {
                if let Some(range) = new.buffer(element) {
                    let place = (Memory::Buffer(&range.buffer).address(), range.bytes.start);
                    last_users.insert(place, (call, old, new, element));
                }
            }
        }
    }
    let mut differences = Vec::new();
    for (call, old, new, element) in last_users.into_values() {
        let binding = element_name(new, element);
        let (mut fields, _) = old.changed_fields(new, element, 1);
        let Some(ChangedField { old, new: Some(new) }) = fields.pop() else { continue };
        differences.push(BufferDifference {
            part: format!("{binding}+{}", new.offset),
            name: new.name,
            old: old.map(|field| field.value),
            new: new.value,
            call,
        });
    }
    differences.sort_by(|a, b| (a.call, &a.part).cmp(&(b.call, &b.part)));
    Ok(differences)
}
