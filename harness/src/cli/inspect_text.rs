//! An inspector's answers, for a terminal.

use std::collections::BTreeMap;

use viewproof::inspect::{CallDetail, Fate, Fragment, Inspector, Invoked, PassDetail, PassEntry, Texel};

use crate::console::counted;
use crate::inspect::PixelAnswer;

/// A line in a loop shows this many of its last values.
const MAX_NOTES_ON_A_LINE: usize = 12;

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

fn texts(texels: &[Texel]) -> String {
    Vec::from_iter(texels.iter().map(|texel| texel.text.as_str())).join(", ")
}

fn entry(PassEntry { number, label, size, cost, leads_to_the_picture, .. }: &PassEntry) -> String {
    let work = match size {
        Some([width, height]) => {
            format!(
                "{width}x{height} · {} · {}",
                counted(cost.draws as usize, "draw"),
                counted(cost.primitives as usize, "primitive")
            )
        }
        None => format!("compute · {}", counted(cost.dispatches as usize, "call")),
    };
    format!(
        "pass {number} {label:?} · {work}{}",
        if *leads_to_the_picture { "" } else { " · the picture does not depend on it" }
    )
}

pub fn passes(inspector: &Inspector) -> String {
    lines(inspector.note().lines().map(String::from).chain(inspector.passes().iter().map(entry)))
}

pub fn pass(pass: &PassDetail) -> String {
    let images = pass.attachments.iter().map(|image| format!("  writes {} · {}", image.name, image.format));
    let calls = pass.calls.iter().map(|call| {
        format!(
            "  call {} · {} · {} · buffers {:?}",
            call.number, call.pipeline, call.arguments, call.buffers
        )
    });
    lines(
        [entry(&pass.entry)]
            .into_iter()
            .chain(pass.operations.iter().map(|words| format!("  {words}")))
            .chain(images)
            .chain(calls),
    )
}

pub fn call(CallDetail { entry, state, bindings }: &CallDetail) -> String {
    let mut text = vec![format!("call {} · {} · {}", entry.number, entry.pipeline, entry.arguments)];
    text.extend(state.iter().map(|(name, words)| format!("  {name}: {words}")));
    for binding in bindings {
        text.push(format!("  {}: {} · {} · {}", binding.name, binding.ty, binding.place, binding.resource));
        text.extend(
            binding.fields.iter().map(|field| {
                format!("    +{:<4} {}: {} = {}", field.offset, field.name, field.ty, field.value)
            }),
        );
    }
    lines(text)
}

pub fn invocation(Invoked { call: detail, trace }: &Invoked) -> String {
    let source = Vec::from_iter(trace.source.lines());
    let mut by_line = BTreeMap::<_, Vec<_>>::new();
    for note in &trace.notes {
        by_line.entry(note.line).or_default().push(note);
    }
    let mut text = vec![format!("{}, in shader {:?}", trace.entry_point, trace.module)];
    for (line, notes) in by_line {
        let skipped = notes.len().saturating_sub(MAX_NOTES_ON_A_LINE);
        text.push(format!("{line:5} │ {}", source.get(line as usize - 1).unwrap_or(&"").trim_end()));
        if skipped > 0 {
            text.push(format!("      │     ({}, which --json has)", counted(skipped, "earlier value")));
        }
        text.extend(notes[skipped..].iter().map(|note| match note.value.as_str() {
            "" => format!("      │     → {}", note.name),
            value => format!("      │     → {} = {value}", note.name),
        }));
    }
    if trace.is_cut {
        text.push(format!("only the first {} values are kept", trace.notes.len()));
    }
    lines(text) + &call(detail)
}

fn fragment((index, fragment): (usize, &Fragment)) -> String {
    let Fragment { draw, primitive, instance, vertices, before, after, depth, .. } = fragment;
    let fate = match fragment.fate {
        Fate::Drawn => "drawn",
        Fate::Cull => "culled",
        Fate::Scissor => "outside the scissor or viewport",
        Fate::SampleMask => "no sample in the mask",
        Fate::Discard => "discarded",
        Fate::Stencil => "failed the stencil test",
        Fate::Depth => "failed the depth test",
    };
    let mut text = vec![format!(
        "  fragment {index}: {fate} · draw {draw}, primitive {primitive}, instance {instance}, vertices {vertices:?}"
    )];
    if !fragment.output.is_empty() {
        text.push(format!("    shader gave      {}", texts(&fragment.output)));
    }
    if fragment.fate == Fate::Drawn && !before.colors.is_empty() {
        text.push(format!("    before blending  {}", texts(&before.colors)));
        text.push(format!("    after blending   {}", texts(&after.colors)));
    }
    text.extend(
        before.depth.iter().map(|held| format!("    depth            {depth} against {}", held.text)),
    );
    text.extend(
        before
            .stencil
            .iter()
            .zip(&after.stencil)
            .map(|(old, new)| format!("    stencil          {} → {}", old.text, new.text)),
    );
    lines(text)
}

pub fn pixel(PixelAnswer { history, fragment: chosen, shader }: &PixelAnswer) -> String {
    let [x, y] = history.pixel;
    let results = history.attachments.iter().map(|one| {
        let fate = if one.is_discarded { ", which the pass then discards" } else { "" };
        format!("  after the pass, {} ({}) has {}{fate}", one.name, one.format, texts(&one.after))
    });
    let values = chosen
        .zip(shader.as_ref())
        .map(|(index, shader)| format!("\nfragment {index} ran {}", invocation(shader)));
    format!(
        "pass {} {:?}, pixel ({x}, {y})\n{}{}{}\n",
        history.pass,
        history.label,
        String::from_iter(history.fragments.iter().enumerate().map(fragment)),
        lines(results),
        values.unwrap_or_default()
    )
}
