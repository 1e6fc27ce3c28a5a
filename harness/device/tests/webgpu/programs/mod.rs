//! Small renderers of the kinds that people write. Each sets up, and gives a [`Frame`].

mod lit;

use wgpu::{BindingResource, CompareFunction, TextureFormat, TextureViewDimension};

pub use self::lit::lit;
use crate::support::{Bench, COVER, Drawing, Target};

/// Each call draws it anew, and gives the finished picture.
pub type Frame<'a> = Box<dyn Fn() -> wgpu::Texture + 'a>;

const SHAPES: &str = include_str!("shapes.wgsl");

/// With all its levels, each the mean of the one before. `color` is given a texel's place from 0 to 1, and its layer.
fn painted(
    bench: &Bench,
    [side, layers]: [u32; 2],
    dimension: TextureViewDimension,
    color: impl Fn([f32; 2], u32) -> [f32; 3],
) -> wgpu::TextureView {
    let mut bytes = Vec::new();
    for layer in 0..layers {
        let place = |index: u32| [index % side, index / side].map(|texel| (texel as f32 + 0.5) / side as f32);
        let mut level = Vec::from_iter((0..side * side).map(|index| color(place(index), layer)));
        for width in (0..=side.ilog2()).map(|level| side as usize >> level) {
            bytes.extend(
                level.iter().flat_map(|&[r, g, b]| [r, g, b, 1.0].map(|channel| (255.0 * channel) as u8)),
            );
            let first = |index: usize| index / (width / 2) * 2 * width + index % (width / 2) * 2;
            let mean = |index: usize| {
                [0, 1, 2].map(|c| {
                    [0, 1, width, width + 1].iter().map(|step| level[first(index) + step][c] / 4.0).sum()
                })
            };
            level = (0..width * width / 4).map(mean).collect();
        }
    }
    let shape = wgpu::TextureDescriptor {
        mip_level_count: side.ilog2() + 1,
        texture_binding_view_dimension: Some(dimension),
        ..bench.shape(TextureFormat::Rgba8UnormSrgb, [side, side, layers])
    };
    bench
        .texture(&shape, &bytes)
        .create_view(&wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() })
}

/// Tiles with dark joints, and a grain.
fn tiles([u, v]: [f32; 2], layer: u32) -> [f32; 3] {
    let is_joint = (4.0 * u).fract() < 0.06 || (4.0 * v).fract() < 0.06;
    let shade = if is_joint { 0.45 } else { 0.75 + 0.1 * (((4.0 * u) as u32 + (4.0 * v) as u32) % 2) as f32 }
        + 0.05 * (23.0 * u + 9.0 * v).fract();
    [0, 1, 2].map(|c| shade * [1.0, 0.8, 0.6][(c + layer as usize) % 3])
}

pub fn trilinear(bench: &Bench, anisotropy_clamp: u16) -> wgpu::Sampler {
    bench.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wgpu::AddressMode::Repeat,
        address_mode_v: wgpu::AddressMode::Repeat,
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        anisotropy_clamp,
        ..Default::default()
    })
}

/// A star is drawn into the stencil, with 4× MSAA, and a cube map shows through it.
pub fn stenciled_cube(bench: &Bench, size: [u32; 2]) -> Frame<'_> {
    let stenciled = |compare, pass_op, write_mask| {
        let face = wgpu::StencilFaceState { compare, pass_op, ..Default::default() };
        let mut drawing =
            Drawing::to(wgpu::ColorTargetState { write_mask, ..TextureFormat::Rgba8UnormSrgb.into() })
                .with_depth(TextureFormat::Depth24PlusStencil8, CompareFunction::Always)
                .with_samples(4);
        drawing.depth_stencil.iter_mut().for_each(|state| {
            state.stencil = wgpu::StencilState { front: face, back: face, read_mask: 1, write_mask: 1 }
        });
        drawing
    };
    let mask = stenciled(CompareFunction::Always, wgpu::StencilOperation::Invert, wgpu::ColorWrites::empty());
    let star = "@vertex fn star(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
            let tips = array(vec2f(0, 0.95), vec2f(0.56, -0.77), vec2f(-0.9, 0.29), vec2f(0.9, 0.29), vec2f(-0.56, -0.77));
            return vec4f(tips[select(corner / 3 + corner % 3, 0, corner % 3 == 0)], 0.5, 1);
        }
        @fragment fn none() -> @location(0) vec4f { return vec4f(); }";
    let sky = stenciled(CompareFunction::NotEqual, wgpu::StencilOperation::Keep, wgpu::ColorWrites::ALL)
        .build(bench, include_str!("sky.wgsl"));
    let (cube, sampler) = (painted(bench, [32, 6], TextureViewDimension::Cube, tiles), trilinear(bench, 1));
    let group = bench.group(
        &sky.get_bind_group_layout(0),
        &[BindingResource::TextureView(&cube), BindingResource::Sampler(&sampler)],
    );
    let mut target = Target::new(bench, &mask, size);
    (target.label, target.clear) = ("cube", wgpu::Color { r: 0.02, g: 0.03, b: 0.1, a: 1.0 });
    let mask = mask.build(bench, star);
    Box::new(move || {
        target.pass(&mask, |pass| {
            pass.draw(0..9, 0..1);
            pass.set_pipeline(&sky);
            pass.set_bind_group(0, &group, &[]);
            pass.draw(0..3, 0..1);
        });
        target.colors[0].0.clone()
    })
}

/// Up to 48 steps, and normals by differences.
pub fn ray_marcher(bench: &Bench, size: [u32; 2]) -> Frame<'_> {
    let (drawing, text) = (Drawing::to(TextureFormat::Rgba8UnormSrgb), include_str!("marcher.wgsl"));
    let (pipeline, mut target) =
        (drawing.build(bench, &format!("{text}{COVER}")), Target::new(bench, &drawing, size));
    let group = bench.group(
        &pipeline.get_bind_group_layout(0),
        &[bench.buffer(&[size[0] as f32, size[1] as f32, 0.0, 0.0]).as_entire_binding()],
    );
    target.label = "marcher";
    one_draw(target, pipeline, group, [3, 1])
}

fn one_draw(
    target: Target<'_>,
    pipeline: wgpu::RenderPipeline,
    group: wgpu::BindGroup,
    [vertices, instances]: [u32; 2],
) -> Frame<'_> {
    Box::new(move || {
        target.pass(&pipeline, |pass| {
            pass.set_bind_group(0, &group, &[]);
            pass.draw(0..vertices, 0..instances);
        });
        target.colors[0].0.clone()
    })
}

/// Translucent textured panels with round corners, which cover the screen about three times.
pub fn panels(bench: &Bench, size: [u32; 2]) -> Frame<'_> {
    let blend = Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
    let drawing = Drawing::to(wgpu::ColorTargetState { blend, ..TextureFormat::Rgba8Unorm.into() });
    let (pipeline, mut target) =
        (drawing.build(bench, include_str!("panels.wgsl")), Target::new(bench, &drawing, size));
    let atlas = painted(bench, [256, 1], TextureViewDimension::D2, tiles);
    let linear = wgpu::FilterMode::Linear;
    let sampler = bench.device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: linear,
        min_filter: linear,
        ..Default::default()
    });
    let group = bench.group(
        &pipeline.get_bind_group_layout(0),
        &[BindingResource::TextureView(&atlas), BindingResource::Sampler(&sampler)],
    );
    (target.label, target.clear) = ("panels", wgpu::Color { r: 0.1, g: 0.1, b: 0.12, a: 1.0 });
    one_draw(target, pipeline, group, [6, 120])
}

/// Across and then down, through workgroup memory.
pub fn blur(bench: &Bench, [width, height]: [u32; 2]) -> Frame<'_> {
    let images = [(); 2]
        .map(|()| bench.device.create_texture(&bench.shape(TextureFormat::Rgba8Unorm, [width, height, 1])));
    let [first, second] = images.each_ref().map(|image| image.create_view(&Default::default()));
    let (source, module) =
        (painted(bench, [64, 1], TextureViewDimension::D2, tiles), bench.wgsl(include_str!("blur.wgsl")));
    let steps = [(0.0, &source, &first, [width, height]), (1.0, &first, &second, [height, width])].map(
        |(is_down, from, to, size)| {
            let pipeline = bench.pipeline(&module, None, &[("IS_DOWN", is_down)]);
            let group = bench
                .group(&pipeline.get_bind_group_layout(0), &[from, to].map(BindingResource::TextureView));
            (pipeline, group, size)
        },
    );
    Box::new(move || {
        bench.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some("blur"),
                ..Default::default()
            });
            for (pipeline, group, [along, aside]) in &steps {
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, group, &[]);
                pass.dispatch_workgroups(along.div_ceil(64), *aside, 1);
            }
        });
        images[1].clone()
    })
}
