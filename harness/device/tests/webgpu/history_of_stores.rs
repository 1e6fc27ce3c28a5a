//! A pixel's history in a pass whose shaders read what the pass stores. It must show what the whole pass really had.

use std::num::NonZeroU32;

use viewproof_device::capture::Player;
use viewproof_reference::private::command::{Command, Output};
use viewproof_reference::private::debug::{Fate, Invocation, Write};
use viewproof_reference::private::resource::BufferRange;
use wgpu::{CompareFunction, TextureFormat};

use super::history::{before_the_pass, values};
use crate::support::{Bench, COVER, Drawing, Target, alone};

/// Wider and taller than a tile.
const SIZE: [u32; 2] = [140, 70];
const PIXELS: [[u32; 2]; 4] = [[0, 0], [5, 3], [130, 9], [77, 69]];
const COUNTER: &str = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        a_fragment_has_the_ticket_that_it_drew_in_the_pass,
        a_discard_follows_the_pass_with_msaa,
        a_draw_sees_what_an_earlier_one_stored_at_other_pixels,
        a_subgroup_has_the_fragments_that_it_had_in_the_pass,
        a_vertex_that_reads_stores_has_its_place_but_no_values,
        each_view_has_the_tickets_that_it_drew,
        a_stored_word_leads_to_the_fragment_that_wrote_it,
        a_stored_word_leads_to_the_vertex_that_wrote_it,
    ]
}

/// Draws with each shader in turn, in one pass, all with one counter. Returns the words of the picture.
fn draw(bench: &Bench, drawing: &Drawing<'_>, shaders: &[(&str, u32)]) -> Vec<u32> {
    let counter = bench.buffer(&[0u32]);
    let pipelines =
        Vec::from_iter(shaders.iter().map(|(text, _)| drawing.build(bench, &format!("{COUNTER} {text}"))));
    let target = Target::new(bench, drawing, SIZE);
    target.pass(&pipelines[0], |pass| {
        for (pipeline, (_, instances)) in pipelines.iter().zip(shaders) {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(
                0,
                &bench.group(&pipeline.get_bind_group_layout(0), &[counter.as_entire_binding()]),
                &[],
            );
            pass.draw(0..3, 0..*instances);
        }
    });
    target.read(0)
}

fn at(words: &[u32], [x, y]: [u32; 2]) -> u32 {
    words[(y * SIZE[0] + x) as usize]
}

/// The last fragment that is drawn must leave the picture's word, and its shader's `seen` must be that word too.
#[track_caller]
fn assert_shows_the_picture(drawing: &Drawing<'_>, shaders: &[(&str, u32)]) {
    let mut words = Vec::new();
    let (player, pass) = before_the_pass(|bench| words = draw(bench, drawing, shaders));
    for pixel in PIXELS {
        let history = player.executor().history(&pass, pixel).expect("it runs");
        let index = history.iter().rposition(|one| one.fate == Fate::Drawn).expect("one is drawn");
        let wanted = at(&words, pixel).to_string();
        let shown = &history[index].after.colors[0].text;
        assert_eq!(shown.trim_matches(['(', ')']), wanted, "at {pixel:?}");
        let (_, trace) =
            player.executor().trace(&pass, Invocation::Fragment { pixel, index }).expect("it runs");
        assert_eq!(values(&trace, "seen").pop().map(|(_, value)| value), Some(wanted), "at {pixel:?}");
    }
}

fn tickets() -> String {
    format!(
        "{COVER} @fragment fn main() -> @location(0) u32 {{ let seen = atomicAdd(&count, 1); return seen; }}"
    )
}

fn a_fragment_has_the_ticket_that_it_drew_in_the_pass() {
    assert_shows_the_picture(&Drawing::to(TextureFormat::R32Uint), &[(&tickets(), 3), (&tickets(), 2)]);
}

fn a_discard_follows_the_pass_with_msaa() {
    let text = format!(
        "{COVER} @fragment fn main() -> @location(0) vec4f {{ if atomicAdd(&count, 1) % 3 != 0 {{ discard; }} return vec4f(1); }}"
    );
    let mut words = Vec::new();
    let (player, pass) =
        before_the_pass(|bench| words = draw(bench, &Drawing::default().with_samples(4), &[(&text, 1)]));
    for pixel in (60..72).map(|x| [x, 5]) {
        let history = player.executor().history(&pass, pixel).expect("it runs");
        let wanted = if at(&words, pixel) == 0 { Fate::Discard } else { Fate::Drawn };
        assert_eq!(Vec::from_iter(history.iter().map(|one| one.fate)), [wanted], "at {pixel:?}");
    }
}

fn a_draw_sees_what_an_earlier_one_stored_at_other_pixels() {
    let nearer = COVER.replace("0.5", "0.25");
    let reader = format!(
        "{nearer} @fragment fn main() -> @location(0) u32 {{ let seen = atomicLoad(&count); return seen; }}"
    );
    let drawing =
        Drawing::to(TextureFormat::R32Uint).with_depth(TextureFormat::Depth32Float, CompareFunction::Less);
    let hidden = reader.replace("0.25", "0.75");
    let shaders = [(&*tickets(), 1), (&*reader, 1), (&*hidden, 1)];
    assert_shows_the_picture(&drawing, &shaders);

    // The pass never shaded the hidden fragment, so there is nothing that it read.
    let (player, pass) = before_the_pass(|bench| drop(draw(bench, &drawing, &shaders)));
    let history = player.executor().history(&pass, [5, 3]).expect("it runs");
    assert!(history[2].fate == Fate::Depth && history[2].output.is_empty(), "{history:?}");
    assert!(player.executor().trace(&pass, Invocation::Fragment { pixel: [5, 3], index: 2 }).is_err());
}

fn a_subgroup_has_the_fragments_that_it_had_in_the_pass() {
    let text = format!(
        "{COVER} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) u32 {{
            let seen = subgroupAdd(u32(at.x)) + atomicLoad(&count);
            return seen;
        }}"
    );
    assert_shows_the_picture(&Drawing::to(TextureFormat::R32Uint), &[(&text, 1)]);
}

/// The pass shades the second draw's vertices before the first one's fragments, so they find the counter at 0.
fn a_vertex_that_reads_stores_has_its_place_but_no_values() {
    let second = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) count: u32 }
        @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
            return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0.5, 1), 7 + atomicLoad(&count));
        }
        @fragment fn main(in: Out) -> @location(0) u32 { let seen = in.count + 1; return seen; }";
    let drawing = Drawing::to(TextureFormat::R32Uint);
    let shaders = [(&*tickets(), 1), (second, 1)];
    assert_shows_the_picture(&drawing, &shaders);
    let (player, pass) = before_the_pass(|bench| drop(draw(bench, &drawing, &shaders)));
    let trace = |draw| player.executor().trace(&pass, Invocation::Vertex { draw, vertex: 1, instance: 0 });
    assert!(trace(0).is_ok());
    assert!(trace(1).is_err_and(|cause| cause.to_string().contains("values are unknown")));
}

/// Both views have the same triangles, so only the view tells their invocations apart.
fn each_view_has_the_tickets_that_it_drew() {
    let text = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) count: u32 }
        @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
            return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0.5, 1), atomicLoad(&count));
        }
        @fragment fn main(in: Out) -> @location(0) u32 { let seen = in.count + atomicAdd(&count, 1); return seen; }";
    let drawing = Drawing { multiview_mask: NonZeroU32::new(0b11), ..Drawing::to(TextureFormat::R32Uint) };
    let (mut player, pass) =
        before_the_pass(|bench| drop(draw(bench, &drawing, &[(&tickets(), 1), (text, 1)])));
    let mut shown = Vec::new();
    for pixel in PIXELS {
        let history = player.executor().history(&pass, pixel).expect("it runs");
        let order = Vec::from_iter(history.iter().map(|one| (one.view, one.draw)));
        assert_eq!(order, [(Some(0), 0), (Some(0), 1), (Some(1), 0), (Some(1), 1)]);
        for (view, index) in [1, 3].into_iter().enumerate() {
            let (_, trace) =
                player.executor().trace(&pass, Invocation::Fragment { pixel, index }).expect("it runs");
            let (_, seen) = values(&trace, "seen").pop().expect("it has a value");
            assert_eq!(history[index].after.colors[0].text, seen);
            shown.push((view, pixel, seen));
        }
    }
    player.seek(usize::MAX).expect("it runs");
    let layers = Vec::from_iter(pass.outputs()[..2].iter().map(|layer| layer.save().expect("it is small")));
    assert_ne!(layers[0], layers[1]);
    for (view, pixel, seen) in shown {
        assert_eq!(at(&layers[view], pixel).to_string(), seen, "at {pixel:?} of view {view}");
    }
}

fn last_write_of_the_counter(player: &Player, pass: &Command) -> Option<Write> {
    let Some(Output::Words(counter)) = pass.outputs().pop() else { panic!("the pass stores") };
    let word = Output::Words(BufferRange::new(counter.buffer, 0, Some(4)));
    player.executor().last_write(pass, &word).expect("it runs")
}

fn a_stored_word_leads_to_the_fragment_that_wrote_it() {
    let text = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) instance: u32 }
        @vertex fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) instance: u32) -> Out {
            return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0.5, 1), instance);
        }
        @fragment fn main(in: Out) -> @location(0) u32 {
            if all(vec2u(in.at.xy) == vec2u(77, 40)) && in.instance == 1 { atomicStore(&count, 5); }
            return 1;
        }";
    let drawing = Drawing::to(TextureFormat::R32Uint);
    let (player, pass) =
        before_the_pass(|bench| drop(draw(bench, &drawing, &[(text, 1), (text, 3), (text, 1)])));
    let invocation = Some(Invocation::Fragment { pixel: [77, 40], index: 2 });
    assert_eq!(
        last_write_of_the_counter(&player, &pass),
        Some(Write::Call { number: 1, invocation, line: Some(6) })
    );
}

fn a_stored_word_leads_to_the_vertex_that_wrote_it() {
    let text = "@vertex fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) instance: u32) -> @builtin(position) vec4f {
            if corner == 1 && instance == 2 { atomicStore(&count, 5); }
            return vec4f(0, 0, 0, 1);
        }
        @fragment fn main() -> @location(0) u32 { return 1; }";
    let drawing = Drawing::to(TextureFormat::R32Uint);
    let (player, pass) = before_the_pass(|bench| drop(draw(bench, &drawing, &[(text, 4), (text, 2)])));
    let invocation = Some(Invocation::Vertex { draw: 0, vertex: 1, instance: 2 });
    assert_eq!(
        last_write_of_the_counter(&player, &pass),
        Some(Write::Call { number: 0, invocation, line: Some(2) })
    );
}
