//! What fragments bring to light, as they are shaded, tested and written.

use std::sync::atomic::Ordering::Relaxed;

use naga::{Interpolation, ShaderStage};
use wgpu_types::{
    BlendComponent, BlendFactor, BlendOperation, ColorTargetState, CompareFunction, DepthStencilState,
};

use super::finding_log::{FindingLog, Key, Places};
use super::invariance::DepthNote;
use crate::number::in_any_lane;
use crate::webgpu::finding::{Finding, FindingKind, kinds};
use crate::webgpu::render::attachments::{Attached, Framebuffer};
use crate::webgpu::render::draw::ShadedDraw;
use crate::webgpu::render::primitive::Primitive;
use crate::webgpu::render::queue::QuadQueue;
use crate::webgpu::render::varyings::Inputs;
use crate::webgpu::resource::buffer::{load, store};
use crate::webgpu::resource::{Encoding, Undefined};
use crate::webgpu::shader::{BoundShader, Hazard, LANES, Register, Taint, TaintTracker, Wave, lanes_in};

/// One sample of one attachment, which has just been written.
pub(crate) struct ColorWrite<'a> {
    pub draw: &'a ShadedDraw,
    pub target: &'a ColorTargetState,
    pub attached: &'a Attached<'a>,
    pub pixel: [i32; 2],
    pub sample: usize,
    /// What it held before.
    pub held: [u32; 4],
    /// Those of the colour, and of the second source.
    pub registers: [[Option<Register>; 4]; 2],
}

/// One sample's depth test, which has just been run.
pub(crate) struct DepthTest {
    pub depth: f32,
    /// What the attachment held before.
    pub held_depth: f32,
    pub passes: bool,
}

impl ColorWrite<'_> {
    fn writes_channel(&self, c: usize) -> bool {
        self.attached.codec.bits(c) > 0 && self.target.write_mask.bits() >> c & 1 == 1
    }

    /// The blend of each channel that is written.
    fn blends(&self) -> impl Iterator<Item = BlendComponent> {
        let blend_of =
            |c: usize| self.target.blend.map(|blend| if c < 3 { blend.color } else { blend.alpha });
        (0..4).filter(|&c| self.writes_channel(c)).filter_map(blend_of)
    }

    fn uses(&self, factors: &[BlendFactor]) -> bool {
        self.blends().any(|blend| factors.contains(&blend.src_factor) || factors.contains(&blend.dst_factor))
    }

    /// Whether the result depends on what the sample held.
    fn reads_destination(&self) -> bool {
        use BlendFactor::{Dst, DstAlpha, OneMinusDst, OneMinusDstAlpha, SrcAlphaSaturated, Zero};
        let keeps_some = |blend: BlendComponent| {
            blend.dst_factor != Zero || matches!(blend.operation, BlendOperation::Min | BlendOperation::Max)
        };
        self.uses(&[Dst, OneMinusDst, DstAlpha, OneMinusDstAlpha, SrcAlphaSaturated])
            || self.blends().any(keeps_some)
    }

    /// Returns a taint if the shader's `value`, or its blend, was too large for a float channel that now holds `stored`.
    fn overflow(&self, c: usize, register: Register, value: f32, stored: f32) -> Option<Taint> {
        let most = self.attached.codec.most(c)?;
        let held = f32::from_bits(self.held[c]);
        // What was infinite already is the finding of the pass that made it so.
        if !(self.writes_channel(c) && value.is_finite() && held.is_finite()) {
            return None;
        }
        let is_too_large = value.abs() > most;
        if !(stored.is_infinite() || self.target.blend.is_none() && is_too_large) {
            return None;
        }
        let mut ports = self.draw.pipeline.fragment.iter().flat_map(|shader| &shader.outputs);
        let span =
            ports.find(|port| port.register == register).map_or(naga::Span::UNDEFINED, |port| port.span);
        let shown = if is_too_large { value } else { value + held };
        let values = [shown.to_bits(), most.to_bits(), 0];
        Some(Taint { hazard: Hazard::TooLarge, stage: ShaderStage::Fragment, span, values })
    }
}

fn example(draw: &ShadedDraw, [x, y]: [i32; 2]) -> String {
    format!("draw {}, pixel ({x}, {y})", draw.number)
}

/// Returns whether any test may make a finding. If not, [`FindingLog::add_test`] finds something only where
/// a triangle [meets itself](DepthNote::meets_itself).
pub(crate) fn can_find_in_tests(framebuffer: &Framebuffer<'_>, state: &DepthStencilState) -> bool {
    let mut attached = framebuffer.depth.iter().chain(&framebuffer.stencil);
    state.depth_compare == Some(CompareFunction::Equal)
        || attached.any(|one| one.grid.may_be_undefined.load(Relaxed))
}

/// Returns whether [`FindingLog::add_write`] could do anything for any of the wave's lanes.
#[inline(always)]
pub(crate) fn can_find_in_writes(
    wave: &Wave,
    (target, attached, registers): (&ColorTargetState, &Attached<'_>, [[Option<Register>; 4]; 2]),
) -> bool {
    let Some(tracker) = &wave.tracker else { return false };
    let mut can_find = attached.grid.may_be_undefined.load(Relaxed)
        || registers.as_flattened().iter().flatten().any(|&register| tracker.tainted(register) != 0);
    for (c, register) in registers[0].into_iter().enumerate() {
        if let Some((register, most)) = register.zip(attached.codec.most(c)) {
            let words = wave.read(register);
            can_find |= target.blend.is_some()
                || in_any_lane(
                    #[inline(always)]
                    |lane| f32::from_bits(words[lane]).abs() > most,
                );
        }
    }
    can_find
}

impl FindingLog {
    fn add_at(
        &self,
        kind: FindingKind,
        draw: &ShadedDraw,
        pixel: [i32; 2],
        describe: impl FnOnce() -> Finding,
    ) {
        let order = [draw.number, pixel[1] as u32, pixel[0] as u32];
        self.add(Key::of(kind), order, || Finding { example: Some(example(draw, pixel)), ..describe() });
    }

    fn add_undefined(&self, cause: Undefined, draw: &ShadedDraw, pixel: [i32; 2], reader: &str) {
        let kind = kinds::kind_of(Hazard::UndefinedTexel(cause));
        self.add_at(kind, draw, pixel, || kinds::undefined(cause, reader));
    }

    /// Gives each varying the taint of its vertices.
    pub fn start_fragments(&self, tracker: &mut TaintTracker, bound: &BoundShader, inputs: &Inputs<'_, '_>) {
        tracker.start(bound, self.fragments.fetch_add(LANES as u32, Relaxed));
        if let Some((probe, recorder)) = self.probe.as_ref().zip(tracker.recorder.as_mut()) {
            for lane in lanes_in(inputs.queue.covered())
                .filter(|&lane| probe.place_of(inputs.queue.pixel(lane)).is_some())
            {
                let Primitive { draw, triangle, .. } = inputs.primitive(lane / 4);
                recorder.lanes |= 1 << lane;
                recorder.vertices.push((lane, draw.sources(triangle.number)));
            }
        }
        if inputs.draw.taints.is_empty() {
            return;
        }
        for quad in 0..inputs.queue.len() {
            let Primitive { draw, triangle, .. } = inputs.primitive(quad);
            for (column, port) in draw.layout.ports.iter().enumerate() {
                let sources = draw.sources(triangle.number).into_iter().skip(port.corner.into());
                let mut sources = sources.take(if port.interpolation == Interpolation::Flat { 1 } else { 3 });
                let taint = sources.find_map(|vertex| draw.taints.get(&(vertex, column))).copied();
                for lane in 4 * quad..4 * quad + 4 {
                    tracker.set(port.register, lane, taint);
                }
            }
        }
    }

    pub fn add_fragments(&self, tracker: &TaintTracker, draw: &ShadedDraw, queue: &QuadQueue) {
        let Some(fragment) = &draw.pipeline.fragment else { return };
        let pixel = |lane: usize| queue.pixel(lane);
        if let Some((probe, recorder)) = self.probe.as_ref().zip(tracker.recorder.as_ref()) {
            return probe.add_fragments(recorder, [&draw.pipeline.vertex, fragment], draw.number, pixel);
        }
        let places = Places {
            shaders: &[&draw.pipeline.vertex, fragment],
            order: &|lane| [draw.number, pixel(lane)[1] as u32, pixel(lane)[0] as u32],
            example: &|lane| example(draw, pixel(lane)),
            name: &|number| format!("fragment {number}"),
        };
        self.add_wave(tracker, &places);
    }

    /// Checks a sample that has just been through the stencil and depth tests, and updates its notes.
    #[inline(never)]
    pub fn add_test(
        &self,
        framebuffer: &Framebuffer<'_>,
        primitive: &Primitive<'_>,
        (pixel, sample): ([i32; 2], usize),
        DepthTest { depth, held_depth, passes }: DepthTest,
    ) {
        let draw = primitive.draw;
        let Some(state) = &draw.pipeline.depth_stencil else { return };
        let is_test = |function| !matches!(function, CompareFunction::Always | CompareFunction::Never);
        if let Some(note) = framebuffer.stencil.and_then(|stencil| stencil.note(pixel, sample)) {
            let face = if primitive.is_back { &state.stencil.back } else { &state.stencil.front };
            if let Some(cause) = Undefined::of_note(load(note)).filter(|_| is_test(face.compare)) {
                self.add_undefined(cause, draw, pixel, "the stencil test reads a sample");
            } else if passes && face.pass_op == wgpu_types::StencilOperation::Replace {
                store(note, 0);
            }
        }
        let Some(held) = framebuffer.depth else { return };
        let Some(place) = DepthNote::place(&held, pixel, sample) else { return };
        let earlier = place.load();
        let own = DepthNote::of(primitive);
        let compare = state.depth_compare.filter(|&function| is_test(function));
        if let Some(cause) = earlier.undefined().filter(|_| compare.is_some()) {
            self.add_undefined(cause, draw, pixel, "the depth test reads a sample");
        } else if let Some(compare) = compare {
            let is_at_risk = match compare {
                CompareFunction::Equal => own.may_differ_from(earlier),
                _ => own.meets_itself(earlier),
            };
            // Two ways to one position may already be a few roundings apart here.
            let format_step = if held.codec.encoding == Encoding::Unorm { 1.0 / 65535.0 } else { 0.0 };
            let is_near = (held_depth - depth).abs() <= f32::max(4.0 * f32::EPSILON * depth, format_step);
            if is_at_risk && is_near {
                let describe = || kinds::invariance(earlier.is_invariant(), own.is_invariant());
                self.add_at(FindingKind::Invariance, draw, pixel, describe);
            }
        }
        if passes && state.depth_write_enabled == Some(true) {
            place.store(own);
        }
    }

    /// Checks one lane's write: what its blend read, the taints that it stores, and whether it fits the format.
    #[inline(never)]
    pub fn add_write(&self, wave: &mut Wave, lane: usize, write: &ColorWrite<'_>) {
        let ColorWrite { draw, attached, pixel, sample, registers, .. } = *write;
        if let Some(note) = attached.note(pixel, sample)
            && let Some(cause) = Undefined::of_note(load(note))
        {
            if write.reads_destination() {
                self.add_undefined(cause, draw, pixel, "blending reads a sample");
            } else {
                store(note, 0);
            }
        }
        let stored = attached.codec.read_floats(attached.sample(pixel, sample));
        let blends_by_alpha = write.uses(&[
            BlendFactor::SrcAlpha,
            BlendFactor::OneMinusSrcAlpha,
            BlendFactor::SrcAlphaSaturated,
        ]);
        for c in (0..4).filter(|&c| write.writes_channel(c) || c == 3 && blends_by_alpha) {
            let Some(register) = registers[0][c] else { continue };
            let value = f32::from_bits(wave.read(register)[lane]);
            let Some(tracker) = &mut wave.tracker else { return };
            for source in registers.iter().filter_map(|source| source[c]) {
                tracker.output(source, lane);
            }
            if let Some(taint) = write.overflow(c, register, value, stored[c]) {
                tracker.reach(lane, taint);
            }
        }
    }

    /// Counts the undefined samples that the pass's resolves are about to read.
    pub fn add_resolves(&self, framebuffer: &Framebuffer<'_>) {
        for from in framebuffer.resolves.iter().filter_map(|(slot, _)| framebuffer.colors[*slot]) {
            let rows = (0..framebuffer.size.height()).map(|y| from.row(y));
            self.add_reads(rows.flat_map(|row| from.grid.notes(row)), "the resolve reads a sample");
        }
    }
}
