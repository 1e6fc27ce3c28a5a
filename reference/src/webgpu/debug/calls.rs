//! A draw or a dispatch in words. Snapshots keep digests of these texts, so a change of wording reads as a change of state.

use viewproof_base::Size;
use wgpu_types::{BlendComponent, ColorTargetState, ColorWrites, PolygonMode, StencilFaceState};

use crate::webgpu::command::{Call, Operations, RenderPipeline, RenderTargets, Work};
use crate::webgpu::render::attachments::Framebuffer;
use crate::webgpu::resource::{Sampler, TextureView};
use crate::webgpu::shader::Resource;

pub(super) fn quoted(label: &str) -> String {
    if label.is_empty() { String::new() } else { format!("{label:?}, ") }
}

impl Resource {
    /// Its label, and how it is read.
    pub fn in_words_with_label(&self) -> String {
        let label = match self {
            Self::Buffer(range) => &range.buffer.label,
            Self::Texture(view) => &view.texture.shape.label,
            Self::Sampler(_) => "",
        };
        quoted(label) + &self.in_words()
    }

    /// How it is read, without its label or contents.
    pub fn in_words(&self) -> String {
        match self {
            Self::Buffer(range) => format!("{} bytes", range.bytes.len()),
            Self::Texture(view) => view_in_words(view),
            Self::Sampler(sampler) => sampler_in_words(sampler),
        }
    }
}

fn view_in_words(view: &TextureView) -> String {
    let [width, height, depth, levels, samples] = view.counts(0);
    let shape = &view.texture.shape;
    let extras = [
        (depth > 1, format!(" × {depth}")),
        (samples > 1, format!(", {samples} samples")),
        (true, format!(", {levels} of its {} mip levels", shape.mip_level_count)),
        (view.levels.start > 0, format!(", from level {}", view.levels.start)),
        (view.layers.start > 0, format!(", from layer {}", view.layers.start)),
    ];
    let extras = String::from_iter(extras.into_iter().filter_map(|(holds, words)| holds.then_some(words)));
    let swizzle =
        view.shape.swizzle.map(|order| format!(", swizzled to {:?}", [order.r, order.g, order.b, order.a]));
    let extras = extras + &swizzle.unwrap_or_default();
    format!("{:?}, {width} × {height}{extras}", view.shape.format.unwrap_or(shape.format))
}

fn sampler_in_words(sampler: &Sampler) -> String {
    let [magnifies, minifies, mixes] = [sampler.mag_filter, sampler.min_filter, sampler.mipmap_filter]
        .map(|filter| if filter == wgpu_types::FilterMode::Linear { "linear" } else { "nearest" });
    let Sampler { address_modes, lod_clamp: [least, most], anisotropy, compare, .. } = sampler;
    let compare = compare.map(|function| format!(", compares {function:?}")).unwrap_or_default();
    format!(
        "mag {magnifies}, min {minifies}, mip {mixes}, lod {least} to {most}, anisotropy {anisotropy}, {address_modes:?}{compare}"
    )
}

fn target_in_words(target: &ColorTargetState) -> String {
    let component = |BlendComponent { src_factor, dst_factor, operation }: BlendComponent| {
        format!("{operation:?}(source × {src_factor:?}, destination × {dst_factor:?})")
    };
    let blend = target.blend.map_or("none".into(), |blend| {
        format!("colour {}; alpha {}", component(blend.color), component(blend.alpha))
    });
    let written = String::from_iter(
        "RGBA".chars().zip(0..).filter(|(_, c)| target.write_mask.bits() >> c & 1 == 1).map(|(name, _)| name),
    );
    if target.write_mask == ColorWrites::ALL { blend } else { format!("{blend}; writes only {written:?}") }
}

fn listed(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts).join(" | ")
}

type State = Vec<(&'static str, String)>;

fn pipeline_state(pipeline: &RenderPipeline) -> State {
    let primitive = &pipeline.primitive;
    let multisample = &pipeline.multisample;
    let layouts = pipeline.buffers.iter().flatten().map(|layout| {
        let attributes = layout
            .attributes
            .iter()
            .map(|one| format!(", location {} is {:?} at {}", one.shader_location, one.format, one.offset));
        format!(
            "{} bytes for each {}{}",
            layout.stride,
            if layout.is_per_instance { "instance" } else { "vertex" },
            String::from_iter(attributes)
        )
    });
    let culled = primitive.cull_mode.map_or("nothing".into(), |face| format!("{face:?}"));
    let unclipped = if primitive.unclipped_depth { ", depth is not clipped" } else { "" };
    let mut state = vec![
        ("vertex layout", listed(layouts)),
        (
            "primitive",
            format!(
                "{:?}, front is {:?}, culls {culled}{unclipped}",
                primitive.topology, primitive.front_face
            ),
        ),
        ("blending", listed(pipeline.targets.iter().flatten().map(target_in_words))),
    ];
    if primitive.polygon_mode != PolygonMode::Fill {
        state.push(("polygon mode", format!("{:?}", primitive.polygon_mode)));
    }
    if primitive.conservative {
        state.push(("rasterization", "conservative".into()));
    }
    if multisample.count > 1 {
        let coverage = if multisample.alpha_to_coverage_enabled { ", alpha to coverage" } else { "" };
        state.push((
            "multisampling",
            format!(
                "{} samples, mask {:#x}{coverage}",
                multisample.count,
                multisample.mask & ((1 << multisample.count) - 1)
            ),
        ));
    }
    if let Some(tests) = &pipeline.depth_stencil {
        let bias = tests.bias;
        let stencil = &tests.stencil;
        let writes = if tests.depth_write_enabled == Some(true) { "writes" } else { "does not write" };
        let face = |face: StencilFaceState| {
            format!(
                "{:?}, fail {:?}, depth fail {:?}, pass {:?}",
                face.compare, face.fail_op, face.depth_fail_op, face.pass_op
            )
        };
        if let Some(function) = tests.depth_compare {
            state.push(("depth test", format!("{function:?}, {writes}")));
        }
        state.push((
            "depth bias",
            format!("constant {}, slope scale {}, clamp {}", bias.constant, bias.slope_scale, bias.clamp),
        ));
        if stencil.is_enabled() {
            let masks = format!(
                "read mask {:#x}, write mask {:#x}",
                stencil.read_mask & 0xff,
                stencil.write_mask & 0xff
            );
            let faces = format!("front {}; back {}", face(stencil.front), face(stencil.back));
            state.push(("stencil test", format!("{faces}; {masks}")));
        }
    }
    state
}

impl Call<'_> {
    /// What the program asked for.
    pub fn in_words(&self) -> String {
        let indirect = if self.is_indirect() { ", indirect" } else { "" };
        match &self.work {
            Work::Draw(_, call) => {
                let base = call
                    .base_vertex
                    .filter(|base| *base != 0)
                    .map(|base| format!(" + {base}"))
                    .unwrap_or_default();
                let kind = if call.base_vertex.is_some() { "indices" } else { "vertices" };
                format!("{kind} {:?}{base}, instances {:?}{indirect}", call.elements, call.instances)
            }
            Work::Dispatch(_, [x, y, z]) => format!("{x} × {y} × {z} workgroups{indirect}"),
        }
    }

    /// Its pipeline's label, or else the names of its entry points.
    pub fn pipeline(&self) -> String {
        let label = match self.work {
            Work::Draw(Ok(pipeline), _) => &pipeline.label,
            Work::Dispatch(Ok(pipeline), _) => &pipeline.label,
            Work::Draw(Err(error), _) | Work::Dispatch(Err(error), _) => &error.message,
        };
        let names = Vec::from_iter(self.shaders().iter().map(|shader| shader.entry_point.name.clone()));
        if label.is_empty() { names.join(", ") } else { label.clone() }
    }

    /// Its pipeline's fixed-function state and options, in named parts.
    pub fn pipeline_state_in_words(&self) -> State {
        let mut state = match self.work {
            Work::Draw(Ok(pipeline), _) => pipeline_state(pipeline),
            Work::Dispatch(Ok(pipeline), _) if !pipeline.zero_initialize_workgroup_memory => {
                vec![("workgroup memory", "not zeroed".into())]
            }
            _ => Vec::new(),
        };
        state.retain(|(_, words)| !words.is_empty());
        state
    }

    /// Its [state](Self::state_in_words) for people to read, with the location of each colour target if it has several.
    pub fn state_to_show(&self) -> State {
        let mut state = self.state_in_words();
        if let Work::Draw(Ok(pipeline), _) = self.work
            && pipeline.targets.len() > 1
            && let Some((_, blending)) = state.iter_mut().find(|(name, _)| *name == "blending")
        {
            *blending = listed(pipeline.targets.iter().enumerate().filter_map(|(location, target)| {
                Some(format!("@location({location}): {}", target_in_words(target.as_ref()?)))
            }));
        }
        state
    }

    /// All that decides its result but shaders and inputs, in named parts.
    pub fn state_in_words(&self) -> State {
        let dynamic = &self.state.dynamic;
        let mut state = self.pipeline_state_in_words();
        if let Some((rectangle, depths)) = dynamic.viewport {
            state.push(("viewport", format!("{rectangle:?}, depth {depths:?}")));
        }
        if let Some(rectangle) = dynamic.scissor {
            state.push(("scissor", format!("{rectangle:?}")));
        }
        if dynamic.blend_constant != [0.0; 4] {
            state.push(("blend constant", format!("{:?}", dynamic.blend_constant)));
        }
        if dynamic.stencil_reference != 0 {
            state.push(("stencil reference", dynamic.stencil_reference.to_string()));
        }
        state
    }
}

impl RenderTargets {
    /// Of every attachment.
    pub fn size(&self) -> Option<Size> {
        Some(Framebuffer::new(self, self.first_view()).ok()?.size)
    }

    /// Each attachment's format, and what is done with it first and last.
    pub fn in_words(&self) -> Vec<String> {
        fn treated<V: std::fmt::Debug>(what: &str, view: &TextureView, operations: &Operations<V>) -> String {
            let [width, height, ..] = view.counts(0);
            let format = view.shape.format.unwrap_or(view.texture.shape.format);
            let first = match &operations.clear {
                Some(value) => format!("cleared to {value:?}"),
                None if operations.dont_care => "undefined at first".into(),
                None => "loaded".into(),
            };
            let last = if operations.is_read_only {
                "only read"
            } else if operations.discards {
                "discarded"
            } else {
                "stored"
            };
            format!("{what}: {format:?}, {width} × {height}, {first}, {last}")
        }
        let colors = self.colors.iter().enumerate().filter_map(|(slot, color)| {
            let color = color.as_ref()?;
            let resolved = if color.resolve_target.is_some() { ", resolved" } else { "" };
            Some(treated(&format!("colour {slot}"), &color.view, &color.operations) + resolved)
        });
        let tests = self.depth_stencil.iter().flat_map(|both| {
            let format = both.view.texture.shape.format;
            let depth = format.has_depth_aspect().then(|| treated("depth", &both.view, &both.depth));
            depth
                .into_iter()
                .chain(format.has_stencil_aspect().then(|| treated("stencil", &both.view, &both.stencil)))
        });
        let views = self.multiview_mask.map(|_| format!("views: {:?}", Vec::from_iter(self.views())));
        colors.chain(tests).chain(views).collect()
    }
}
