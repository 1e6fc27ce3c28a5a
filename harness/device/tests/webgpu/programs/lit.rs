//! GGX, mipmaps, filtered shadows with a slope bias, glass that is blended in HDR, 4× MSAA, and a tone map.

use viewproof_core::glam::{Mat4, Vec3, Vec4};
use wgpu::{BindingResource, CompareFunction, TextureFormat, TextureViewDimension};

use super::{Frame, SHAPES, one_draw, painted, tiles, trilinear};
use crate::support::{Bench, COVER, Drawing, Target};

/// Whether each is a ball, and then its place, its colour and its finish. The glass is last.
const OBJECTS: [(bool, [[f32; 4]; 3]); 4] = [
    (false, [[0.0, 0.0, -1.0, 5.0], [0.8, 0.8, 0.8, 1.0], [0.7, 0.0, 2.0, 0.0]]),
    (true, [[-1.4, 1.0, 0.0, 1.0], [1.0, 0.4, 0.3, 1.0], [0.45, 0.0, 1.0, 0.0]]),
    (true, [[1.5, 0.8, -0.6, 0.8], [1.0, 0.9, 0.5, 1.0], [0.3, 1.0, 1.0, 0.0]]),
    (true, [[0.5, 0.7, 1.5, 0.7], [0.4, 0.8, 1.0, 0.4], [0.2, 0.0, 0.1, 0.0]]),
];
const SHADOW: &str = "@vertex fn place(@location(0) position: vec3f) -> @builtin(position) vec4f { return object.sun * in_world(position); }";
const TONE_MAP: &str = "@group(0) @binding(0) var light: texture_2d<f32>;
    @fragment fn tone(@builtin(position) at: vec4f) -> @location(0) vec4f {
        let x = textureLoad(light, vec2i(at.xy), 0).rgb;
        return vec4f(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14), 1.0);
    }";

/// A grid of cells as vertices and indices. `point` gives a position and a normal.
fn mesh(bench: &Bench, [across, down]: [u32; 2], point: impl Fn([f32; 2]) -> [Vec3; 2]) -> [wgpu::Buffer; 2] {
    let vertex = |index: u32| {
        let [u, v] =
            [(index % (across + 1)) as f32 / across as f32, (index / (across + 1)) as f32 / down as f32];
        let [position, normal] = point([u, v]);
        [position.x, position.y, position.z, normal.x, normal.y, normal.z, u, v]
    };
    let cell = |cell: u32| {
        [0, across + 1, 1, 1, across + 1, across + 2]
            .map(|step| cell / across * (across + 1) + cell % across + step)
    };
    [
        bench.buffer(&Vec::from_iter((0..(across + 1) * (down + 1)).map(vertex))),
        bench.buffer(&Vec::from_iter((0..across * down).flat_map(cell))),
    ]
}

/// Towards a point just above the origin.
fn looking_from(eye: Vec3) -> Mat4 {
    let back = (eye - 0.5 * Vec3::Y).normalize();
    let right = Vec3::Y.cross(back).normalize();
    Mat4::from_cols(right.extend(0.0), back.cross(right).extend(0.0), back.extend(0.0), eye.extend(1.0))
        .inverse()
}

pub fn lit(bench: &Bench, size: [u32; 2], anisotropy: u16) -> Frame<'_> {
    let on_ball = |[u, v]: [f32; 2]| {
        let ((sin, cos), (radius, y)) =
            (libm::sincosf(std::f32::consts::TAU * u.fract()), libm::sincosf(std::f32::consts::PI * v));
        [Vec3::new(radius * sin, y, radius * cos); 2]
    };
    let meshes = [
        mesh(bench, [1, 1], |[u, v]| [Vec3::new(2.0 * u - 1.0, 0.0, 2.0 * v - 1.0), Vec3::Y]),
        mesh(bench, [24, 12], on_ball),
    ];
    // Depth runs from 0.5 to 40 for the eye, and from 0 to 16 for the sun.
    let lens = Mat4::from_cols(
        Vec4::X * 2.2 * size[1] as f32 / size[0] as f32,
        Vec4::Y * 2.2,
        Vec4::new(0.0, 0.0, -1.0127, -1.0),
        Vec4::Z * -0.5063,
    );
    let [view, sun] = [
        lens * looking_from(Vec3::new(0.5, 2.6, 5.0)),
        Mat4::from_scale(Vec3::new(0.2, 0.2, -0.0625)) * looking_from(Vec3::new(-3.84, 6.9, 2.88)),
    ];
    let uniforms = OBJECTS.map(|(_, own)| {
        bench.buffer(&[&view.to_cols_array()[..], &sun.to_cols_array(), own.as_flattened()].concat())
    });
    // Each object's pipeline and bind group, as one call that draws it.
    let prepare = |pipeline: &wgpu::RenderPipeline, object: usize, more: &[BindingResource<'_>]| {
        let ([vertices, indices], pipeline) =
            (meshes[usize::from(OBJECTS[object].0)].clone(), pipeline.clone());
        let group = bench.group(
            &pipeline.get_bind_group_layout(0),
            &[&[uniforms[object].as_entire_binding()], more].concat(),
        );
        move |pass: &mut wgpu::RenderPass<'_>| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.set_vertex_buffer(0, vertices.slice(..));
            pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
            pass.draw_indexed(0..indices.size() as u32 / 4, 0, 0..1);
        }
    };
    let attributes = &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2];
    let solid = Drawing {
        buffers: &[Some(wgpu::VertexBufferLayout {
            array_stride: 32,
            step_mode: Default::default(),
            attributes,
        })],
        primitive: wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() },
        ..Drawing::to(TextureFormat::Rgba16Float)
            .with_depth(TextureFormat::Depth32Float, CompareFunction::Less)
    };

    let mut caster = Drawing { targets: Vec::new(), ..solid.clone() };
    caster
        .depth_stencil
        .iter_mut()
        .for_each(|state| state.bias = wgpu::DepthBiasState { constant: 2, slope_scale: 2.0, clamp: 0.0 });
    let (caster, mut shadows) = (
        caster.build(bench, &format!("{SHAPES}{SHADOW}")),
        Target::new(bench, &caster, [size[0].next_power_of_two(); 2]),
    );
    shadows.label = "shadows";
    let casters = [0, 1, 2].map(|object| prepare(&caster, object, &[]));

    let (opaque, text) = (solid.with_samples(4), format!("{SHAPES}{}", include_str!("lit.wgsl")));
    let mut glass = opaque.clone();
    glass
        .targets
        .iter_mut()
        .flatten()
        .for_each(|target| target.blend = Some(wgpu::BlendState::ALPHA_BLENDING));
    glass.depth_stencil.iter_mut().for_each(|state| state.depth_write_enabled = Some(false));
    let (albedo, filter) =
        (painted(bench, [128, 1], TextureViewDimension::D2, tiles), trilinear(bench, anisotropy));
    let depths = shadows.depth_stencil.as_ref().expect("it has one").create_view(&Default::default());
    let (linear, compare) = (wgpu::FilterMode::Linear, Some(CompareFunction::LessEqual));
    let nearer = bench.device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: linear,
        min_filter: linear,
        compare,
        ..Default::default()
    });
    let shared = [
        BindingResource::TextureView(&albedo),
        BindingResource::Sampler(&filter),
        BindingResource::TextureView(&depths),
        BindingResource::Sampler(&nearer),
    ];
    let (pipelines, mut light) =
        ([&opaque, &glass].map(|drawing| drawing.build(bench, &text)), Target::new(bench, &opaque, size));
    (light.label, light.clear) = ("lighting", wgpu::Color { r: 0.15, g: 0.25, b: 0.5, a: 1.0 });
    let objects = [0, 1, 2, 3].map(|object| prepare(&pipelines[object / 3], object, &shared));

    let screen = Drawing::to(TextureFormat::Rgba8UnormSrgb);
    let (pipeline, mut target) =
        (screen.build(bench, &format!("{TONE_MAP}{COVER}")), Target::new(bench, &screen, size));
    let group = bench.group(
        &pipeline.get_bind_group_layout(0),
        &[BindingResource::TextureView(&light.colors[0].0.create_view(&Default::default()))],
    );
    target.label = "tone map";
    let tone_map = one_draw(target, pipeline, group, [3, 1]);
    Box::new(move || {
        shadows.pass(&caster, |pass| casters.iter().for_each(|draw| draw(pass)));
        light.pass(&pipelines[0], |pass| objects.iter().for_each(|draw| draw(pass)));
        tone_map()
    })
}
