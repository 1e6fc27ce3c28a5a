//! An inspector's answers, for a terminal.

use std::collections::BTreeMap;

use viewproof::inspect::{
    BufferRow, CallDetail, CallEntry, DrawOutcome, Fate, Fragment, Inspector, Invocation, Invoked,
    LookupEntry, Opening, PassDetail, PassEntry, PixelHistory, PixelValues, Surface, Texel, TextureEntry,
};

use super::of_one::{BufferAnswer, PixelAnswer, TexelAnswer};
use crate::console::counted;

/// A line in a loop shows this many of its last values.
pub const MAX_NOTES_ON_A_LINE: usize = 12;
/// Of one lookup.
const MAX_TEXELS: usize = 8;

pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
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

pub fn opening_line(Opening { pass, pixel, .. }: Opening) -> String {
    let pixel = pixel.map_or(String::new(), |[x, y]| format!(" --pixel {x},{y}"));
    format!("start with: --pass {pass}{pixel}")
}

pub fn passes(inspector: &Inspector, opening: Option<Opening>) -> String {
    let note = inspector.note().lines().map(String::from);
    let start = opening.filter(|_| !inspector.note().is_empty()).map(opening_line);
    lines(note.chain(inspector.passes().iter().map(entry)).chain(start))
}

pub fn textures(textures: &[TextureEntry]) -> String {
    lines(textures.iter().map(|texture| {
        let TextureEntry { number, label, format, size: [width, height, layers], levels, samples, .. } =
            texture;
        let counts = [(levels, "level"), (layers, texture.layer_noun), (samples, "sample")];
        let counts =
            counts.iter().filter(|(count, _)| **count > 1).map(|(count, noun)| format!(" · {count} {noun}s"));
        format!("texture {number} {label:?} · {format} · {width}x{height}{}", String::from_iter(counts))
    }))
}

/// Names the counts that are not 0.
fn tally(total: String, counts: &[(u64, &str)]) -> String {
    let counts = Vec::from_iter(
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, fate)| format!("{count} {fate}")),
    );
    if counts.is_empty() { total } else { format!("{total}: {}", counts.join(", ")) }
}

fn outcome(
    DrawOutcome { primitives, samples, pixels_on_top, bounds, left_out }: &DrawOutcome,
) -> Vec<String> {
    if let Some(cause) = left_out {
        return vec![cause.clone()];
    }
    let rejected = "rejected by depth or stencil";
    let of_primitives = [
        (primitives.not_finite, "not finite"),
        (primitives.outside, "outside the view"),
        (primitives.culled, "culled"),
        (primitives.no_sample, "covering no sample"),
        (primitives.discarded, "discarded"),
        (primitives.rejected, rejected),
        (primitives.drawn, "drawn"),
    ];
    let mut text = vec![tally(counted(primitives.total as usize, "primitive"), &of_primitives)];
    if let Some([[left, right], [top, bottom]]) = bounds {
        let of_samples =
            [(samples.discarded, "discarded"), (samples.rejected, rejected), (samples.drawn, "drawn")];
        let total = format!(
            "{} from ({left}, {top}) to ({right}, {bottom})",
            counted(samples.total as usize, "sample")
        );
        text.push(format!(
            "{}; on top in {}",
            tally(total, &of_samples),
            counted(*pixels_on_top as usize, "pixel")
        ));
    }
    text
}

fn call_entry(call: &CallEntry) -> Vec<String> {
    let CallEntry { number, pipeline, arguments, buffers, geometry, .. } = call;
    let geometry = if geometry.is_empty() { String::new() } else { format!(" · geometry {geometry:?}") };
    let heading = format!("call {number} · {pipeline} · {arguments} · buffers {buffers:?}{geometry}");
    [heading]
        .into_iter()
        .chain(call.outcome.iter().flat_map(outcome).map(|line| format!("  {line}")))
        .collect()
}

fn surface_name(Surface { texture, level, layer, is_stencil }: Surface) -> String {
    let mut name = format!("texture {texture}");
    if level > 0 {
        name += &format!(", level {level}");
    }
    if layer > 0 {
        name += &format!(", layer {layer}");
    }
    if is_stencil { name + ", stencil" } else { name }
}

pub fn pass(pass: &PassDetail) -> String {
    let mut text = pass.operations.clone();
    for image in &pass.attachments {
        text.push(format!("writes {} · {} · {}", image.name, image.format, surface_name(image.surface)));
    }
    text.extend(pass.calls.iter().flat_map(call_entry));
    let unlisted =
        (pass.entry.cost.draws + pass.entry.cost.dispatches).saturating_sub(pass.calls.len() as u64);
    if unlisted > 0 {
        text.push(format!("and {unlisted} more, which --call has"));
    }
    lines([entry(&pass.entry)].into_iter().chain(text.iter().map(|line| format!("  {line}"))))
}

pub fn call(CallDetail { entry, state, overrides, bindings }: &CallDetail) -> String {
    let mut text = call_entry(entry);
    text.extend(state.iter().map(|(name, words)| format!("  {name}: {words}")));
    for one in overrides {
        let source = if one.is_set { "from the pipeline" } else { "its default" };
        text.push(format!("  override {} = {}, {source}", one.name, one.value));
    }
    for binding in bindings {
        let views =
            String::from_iter(binding.views.iter().map(|view| format!(" · {}", surface_name(view.surface))));
        text.push(format!(
            "  {}: {} · {} · {}{views}",
            binding.name, binding.ty, binding.place, binding.resource
        ));
        for field in &binding.fields {
            text.push(format!("    +{:<4} {}: {} = {}", field.offset, field.name, field.ty, field.value));
        }
    }
    lines(text)
}

pub fn row_values(BufferRow { field, after }: &BufferRow) -> String {
    if field.value == *after { after.clone() } else { format!("{} → {after}", field.value) }
}

pub fn buffer(BufferAnswer { view, writer }: &BufferAnswer) -> String {
    let mut text =
        vec![format!("{} · {:?}, {} bytes · before → after the call", view.binding, view.label, view.size)];
    for row @ BufferRow { field, .. } in &view.rows {
        let name = if field.name.is_empty() { String::new() } else { format!("{}: ", field.name) };
        text.push(format!("  +{:<6} {name}{} = {}", field.offset, field.ty, row_values(row)));
    }
    if let Some(byte) = view.next {
        text.push(format!("it goes on at {}+{byte}", view.binding));
    }
    if let Some(byte) = view.next_change {
        text.push(format!("the call next changes {}+{byte}", view.binding));
    }
    text.push(format!("the first word was last written by {}", writer.words));
    lines(text)
}

pub fn texel_values(
    [x, y]: [u32; 2],
    PixelValues { name, format, before, after, .. }: &PixelValues,
) -> String {
    format!(
        "texel ({x}, {y}) of {name} ({format})\n  before  {}\n  after   {}\n",
        texts(before),
        texts(after)
    )
}

pub fn texel(TexelAnswer { texel, values, writer }: &TexelAnswer) -> String {
    format!("{}it was last written by {}", texel_values(*texel, values), writer.words)
}

pub fn invocation_name(invocation: Invocation) -> String {
    match invocation {
        Invocation::Fragment { index, .. } => format!("fragment {index}"),
        Invocation::Vertex { draw, vertex, instance } => {
            format!("vertex {vertex} of instance {instance} of draw {draw}")
        }
        Invocation::Compute { dispatch, global_id } => {
            format!("invocation {global_id:?} of dispatch {dispatch}")
        }
    }
}

fn lookup(LookupEntry { binding, writes, lookup, writer, .. }: &LookupEntry) -> Vec<String> {
    let verb = if *writes { "stores in" } else { "reads" };
    let compared = lookup.depth_ref.map_or(String::new(), |depth| format!(", against {depth:?}"));
    let mut text =
        vec![format!("{verb} {binding} at {:?}, level {}{compared}", lookup.coordinates, lookup.level)];
    for tap in lookup.texels.iter().take(MAX_TEXELS) {
        let weight = tap.weight.map_or(String::new(), |weight| format!(" × {weight:.4}"));
        let [x, y] = tap.texel;
        text.push(format!("  ({x}, {y}) of {} has {}{weight}", surface_name(tap.surface), tap.value.text));
    }
    match lookup.texels.len() {
        0 => text.push("  that is outside the texture".into()),
        count if count > MAX_TEXELS => {
            text.push(format!("  and {} more, which --json has", count - MAX_TEXELS))
        }
        _ => {}
    }
    if let Some(writer) = writer {
        text.push(format!("  the first was written by {}", writer.words));
    }
    text
}

pub fn invocation(Invoked { call: detail, trace, lookups, more_lookups, .. }: &Invoked) -> String {
    let source = Vec::from_iter(trace.source.lines());
    let mut by_line = BTreeMap::<_, Vec<_>>::new();
    for (place, note) in trace.notes.iter().enumerate() {
        by_line.entry(note.line).or_default().push((place, note));
    }
    let mut text = vec![format!("{}, in shader {:?}", trace.entry_point, trace.module)];
    for (line, notes) in by_line {
        let skipped = notes.len().saturating_sub(MAX_NOTES_ON_A_LINE);
        text.push(format!("{line:5} │ {}", source.get(line as usize - 1).unwrap_or(&"").trim_end()));
        if skipped > 0 {
            text.push(format!("      │     ({}, which --json has)", counted(skipped, "earlier value")));
        }
        for &(place, note) in &notes[skipped..] {
            text.push(match note.value.as_str() {
                "" => format!("      │     → {}", note.name),
                value => format!("      │     → {} = {value}", note.name),
            });
            let own = lookups.iter().filter(|entry| entry.note == Some(place));
            text.extend(own.flat_map(lookup).map(|line| format!("      │         {line}")));
        }
    }
    if trace.is_cut {
        text.push(format!("only the first {} values are kept", trace.notes.len()));
    }
    if *more_lookups > 0 {
        text.push(format!("only the first {} lookups have their texels", lookups.len()));
    }
    lines(text) + &call(detail)
}

/// Names each colour by its slot, unless there is only the first.
fn by_slot(slots: &[usize], texels: &[Texel]) -> String {
    if slots == [0] {
        return texts(texels);
    }
    Vec::from_iter(slots.iter().zip(texels).map(|(slot, texel)| format!("@location({slot}) {}", texel.text)))
        .join(", ")
}

fn fragment((index, fragment): (usize, &Fragment)) -> String {
    let Fragment {
        draw,
        primitive,
        instance,
        vertices,
        slots,
        samples,
        drawn_samples,
        sample,
        before,
        after,
        depth,
        ..
    } = fragment;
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
    if samples != &[0] {
        text.push(format!(
            "    samples          covers {samples:?}, draws {drawn_samples:?}; below is sample {sample}"
        ));
    }
    if !fragment.output.is_empty() {
        text.push(format!("    shader gave      {}", by_slot(slots, &fragment.output)));
    }
    if fragment.fate == Fate::Drawn && !before.colors.is_empty() {
        text.push(format!("    before blending  {}", by_slot(slots, &before.colors)));
        text.push(format!("    after blending   {}", by_slot(slots, &after.colors)));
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

pub fn history(PixelHistory { pass, label, pixel: [x, y], attachments, fragments }: &PixelHistory) -> String {
    let results = attachments.iter().map(|one| {
        let fate = if one.is_discarded { ", which the pass then discards" } else { "" };
        format!("  after the pass, {} ({}) has {}{fate}", one.name, one.format, texts(&one.after))
    });
    let fragments = String::from_iter(fragments.iter().enumerate().map(fragment));
    format!("pass {pass} {label:?}, pixel ({x}, {y})\n{fragments}{}", lines(results))
}

pub fn pixel(PixelAnswer { history: own, fragment: chosen, shader }: &PixelAnswer) -> String {
    let values = chosen
        .zip(shader.as_ref())
        .map(|(index, shader)| format!("\nfragment {index} ran {}", invocation(shader)));
    format!("{}{}\n", history(own), values.unwrap_or_default())
}
