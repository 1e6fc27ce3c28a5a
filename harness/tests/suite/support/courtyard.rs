//! A lit and shadowed renderer on plain wgpu, in which one of ten common bugs can be planted.
//!
//! It draws two frames. Between them the camera and the egg move.

use serde::{Deserialize, Serialize};
use viewproof::glam::{Mat4, Quat, Vec3, Vec4};
use viewproof::wgpu::util::DeviceExt;
use viewproof::wgpu::{self, BindingResource, BufferUsages, TextureFormat, TextureUsages};

pub const SIZE: [u32; 2] = [320, 200];
const TO_SUN: Vec3 = Vec3::new(-0.6, 0.64, 0.48);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bug {
    /// Normals are turned by the model matrix.
    NormalMatrix,
    SwappedFields,
    /// The casters' pipeline has none, which gives acne.
    NoDepthBias,
    /// The comparison has far too much, which parts shadows from their casters.
    LargeShadowBias,
    AlbedoIsNotSrgb,
    TargetIsNotSrgb,
    /// The egg's is written only in the first frame.
    StaleMatrix,
    StaleEye,
    MipsOff,
    /// The glass is blended as if it were premultiplied.
    BlendFactor,
}

struct Object {
    name: &'static str,
    /// The floor's, or a ball's.
    mesh: usize,
    model: Mat4,
    tint: [f32; 4],
    uv_scale: f32,
}

/// The glass is last.
fn objects(time: f32) -> [Object; 4] {
    let placed = |scale: [f32; 3], tilt: f32, at: [f32; 3]| {
        let (sin, cos) = libm::sincosf(tilt / 2.0);
        Mat4::from_scale_rotation_translation(scale.into(), Quat::from_xyzw(0.0, 0.0, sin, cos), at.into())
    };
    let object = |name, mesh, model, tint, uv_scale| Object { name, mesh, model, tint, uv_scale };
    [
        object("floor", 0, placed([6.0; 3], 0.0, [0.0, 0.0, -1.5]), [0.8, 0.8, 0.8, 1.0], 12.0),
        object("egg", 1, placed([0.45, 1.1, 0.45], 0.5, [time - 2.0, 1.0, 0.0]), [1.0, 0.35, 0.25, 1.0], 1.0),
        object("pebble", 1, placed([1.0, 0.3, 0.7], 0.0, [1.6, 0.3, -0.4]), [0.9, 0.8, 0.3, 1.0], 1.0),
        object("glass", 1, placed([0.6; 3], 0.0, [0.4, 0.6, 1.4]), [0.3, 0.7, 1.0, 0.4], 0.05),
    ]
}

fn looking_from(eye: Vec3) -> Mat4 {
    let back = (eye - 0.5 * Vec3::Y).normalize();
    let right = Vec3::Y.cross(back).normalize();
    Mat4::from_cols(right.extend(0.0), back.cross(right).extend(0.0), back.extend(0.0), eye.extend(1.0))
        .inverse()
}

fn frame_uniforms(time: f32, bug: Option<Bug>) -> Vec<f32> {
    let eye_at = |time: f32| Vec3::new(3.0 * time - 2.5, 2.6, 5.0);
    let lens = Mat4::from_cols(
        Vec4::X * 1.375,
        Vec4::Y * 2.2,
        Vec4::new(0.0, 0.0, -1.0127, -1.0),
        Vec4::Z * -0.5063,
    );
    let sun = Mat4::from_scale(Vec3::new(0.12, 0.12, -0.04)) * looking_from(0.5 * Vec3::Y + 12.0 * TO_SUN);
    let eye = eye_at(if bug == Some(Bug::StaleEye) { 0.0 } else { time });
    let bias = if bug == Some(Bug::LargeShadowBias) { 0.05 } else { 0.0002 };
    let matrices = [lens * looking_from(eye_at(time)), sun].map(|matrix| matrix.to_cols_array());
    [matrices.as_flattened(), &eye.extend(bias).to_array(), &TO_SUN.extend(0.0).to_array()].concat()
}

fn object_uniforms(object: &Object, bug: Option<Bug>) -> Vec<f32> {
    let normal_matrix =
        if bug == Some(Bug::NormalMatrix) { object.model } else { object.model.inverse().transpose() };
    let finish = if bug == Some(Bug::SwappedFields) { [1.5, 40.0] } else { [40.0, 1.5] };
    let matrices = [object.model, normal_matrix].map(|matrix| matrix.to_cols_array());
    [matrices.as_flattened(), &object.tint, &finish, &[object.uv_scale, 0.0]].concat()
}

/// A grid of triangles, whose vertices have a position, a normal and a place in the texture.
fn mesh(
    device: &wgpu::Device,
    label: &str,
    cells: u32,
    point: impl Fn(f32, f32) -> [Vec3; 2],
) -> wgpu::Buffer {
    let cell = |cell: u32| {
        [[0, 0], [0, 1], [1, 0], [1, 0], [0, 1], [1, 1]].map(|[across, down]| {
            let [u, v] = [cell % cells + across, cell / cells + down].map(|step| step as f32 / cells as f32);
            let [position, normal] = point(u, v);
            [position.x, position.y, position.z, normal.x, normal.y, normal.z, u, v]
        })
    };
    let vertices = Vec::from_iter((0..cells * cells).flat_map(cell));
    let (label, contents) = (Some(label), bytemuck::cast_slice(&vertices));
    device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label,
        contents,
        usage: BufferUsages::VERTEX,
    })
}

fn shape(label: &str, [width, height]: [u32; 2], format: TextureFormat) -> wgpu::TextureDescriptor<'_> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

/// A chequerboard of four by four, which fades to its mean.
fn tiles(device: &wgpu::Device, queue: &wgpu::Queue, format: TextureFormat) -> wgpu::Texture {
    let level = |side: u32| {
        let grey = move |index: u32| {
            if side < 4 {
                193
            } else {
                [140, 232][((index % side * 4 / side + index / side * 4 / side) % 2) as usize]
            }
        };
        (0..side * side).flat_map(move |index| [grey(index), grey(index), grey(index), 255])
    };
    let shape = wgpu::TextureDescriptor { mip_level_count: 7, ..shape("photo of tiles", [64; 2], format) };
    device.create_texture_with_data(
        queue,
        &shape,
        Default::default(),
        &Vec::from_iter((0..7).flat_map(|index| level(64 >> index))),
    )
}

/// The shadows', the opaque objects', the glass's and the tone map's.
fn pipelines(device: &wgpu::Device, screen: TextureFormat, bug: Option<Bug>) -> [wgpu::RenderPipeline; 4] {
    let module = &device.create_shader_module(wgpu::include_wgsl!("courtyard.wgsl"));
    let attributes = &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2];
    let buffers =
        [Some(wgpu::VertexBufferLayout { array_stride: 32, step_mode: Default::default(), attributes })];
    let depth = |writes, bias| wgpu::DepthStencilState {
        format: TextureFormat::Depth32Float,
        depth_write_enabled: Some(writes),
        depth_compare: Some(wgpu::CompareFunction::Less),
        stencil: Default::default(),
        bias,
    };
    let build = |label,
                 vertex,
                 fragment: Option<(&str, wgpu::ColorTargetState)>,
                 depth_stencil: Option<wgpu::DepthStencilState>| {
        let (entry_point, target) = fragment.unzip();
        let targets = &[target];
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(label),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(vertex),
                compilation_options: Default::default(),
                buffers: if depth_stencil.is_some() { &buffers } else { &[] },
            },
            primitive: wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() },
            depth_stencil,
            multisample: Default::default(),
            fragment: entry_point.map(|_| wgpu::FragmentState {
                module,
                entry_point,
                compilation_options: Default::default(),
                targets,
            }),
            multiview_mask: None,
            cache: None,
        })
    };
    let (none, radiance) =
        (wgpu::DepthBiasState::default(), wgpu::ColorTargetState::from(TextureFormat::Rgba16Float));
    let bias = if bug == Some(Bug::NoDepthBias) {
        none
    } else {
        wgpu::DepthBiasState { constant: 2, slope_scale: 2.5, clamp: 0.0 }
    };
    let blend = match bug {
        Some(Bug::BlendFactor) => wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING,
        _ => wgpu::BlendState::ALPHA_BLENDING,
    };
    let blended = wgpu::ColorTargetState { blend: Some(blend), ..radiance.clone() };
    [
        build("caster", "cast_shadow", None, Some(depth(true, bias))),
        build("opaque", "place", Some(("shade", radiance)), Some(depth(true, none))),
        build("glass", "place", Some(("shade", blended)), Some(depth(false, none))),
        build("tone map", "cover", Some(("tone_map", screen.into())), None),
    ]
}

/// It clears its attachments if it has a colour to clear to.
fn begin<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    label: &str,
    [color, depth]: [Option<&wgpu::TextureView>; 2],
    clear: Option<wgpu::Color>,
) -> wgpu::RenderPass<'a> {
    fn operations<V>(clear: Option<V>) -> wgpu::Operations<V> {
        wgpu::Operations {
            load: clear.map_or(wgpu::LoadOp::Load, wgpu::LoadOp::Clear),
            store: wgpu::StoreOp::Store,
        }
    }
    let color = color.map(|view| {
        Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: operations(clear),
        })
    });
    let depth_ops = Some(operations(clear.map(|_| 1.0)));
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some(label),
        color_attachments: color.as_slice(),
        depth_stencil_attachment: depth.map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops,
            stencil_ops: None,
        }),
        ..Default::default()
    })
}

/// Gives the second frame.
pub fn draw(device: &wgpu::Device, queue: &wgpu::Queue, bug: Option<Bug>) -> wgpu::Texture {
    let srgb_unless = |planted| {
        if bug == Some(planted) { TextureFormat::Rgba8Unorm } else { TextureFormat::Rgba8UnormSrgb }
    };
    let view = |texture: &wgpu::Texture| texture.create_view(&Default::default());
    let screen = device.create_texture(&shape("screen", SIZE, srgb_unless(Bug::TargetIsNotSrgb)));
    let [shadow_map, depth, radiance] = [
        shape("shadow map", [512; 2], TextureFormat::Depth32Float),
        shape("depth", SIZE, TextureFormat::Depth32Float),
        shape("radiance", SIZE, TextureFormat::Rgba16Float),
    ]
    .map(|shape| view(&device.create_texture(&shape)));
    let albedo = view(&tiles(device, queue, srgb_unless(Bug::AlbedoIsNotSrgb)));
    let linear = wgpu::SamplerDescriptor {
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        ..Default::default()
    };
    let shadow_sampler = device.create_sampler(&wgpu::SamplerDescriptor {
        compare: Some(wgpu::CompareFunction::LessEqual),
        ..linear
    });
    let albedo_sampler = device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wgpu::AddressMode::Repeat,
        address_mode_v: wgpu::AddressMode::Repeat,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        lod_max_clamp: if bug == Some(Bug::MipsOff) { 0.0 } else { 32.0 },
        ..linear
    });
    let meshes = [
        mesh(device, "floor", 1, |u, v| [Vec3::new(2.0 * u - 1.0, 0.0, 2.0 * v - 1.0), Vec3::Y]),
        mesh(device, "ball", 16, |u, v| {
            let ((sin, cos), (radius, y)) =
                (libm::sincosf(std::f32::consts::TAU * u.fract()), libm::sincosf(std::f32::consts::PI * v));
            [Vec3::new(radius * sin, y, radius * cos); 2]
        }),
    ];
    let uniform = |label| {
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size: 160,
            usage,
            mapped_at_creation: false,
        })
    };
    let (frame, uniforms) = (uniform("frame"), objects(0.0).map(|object| uniform(object.name)));
    let [caster, opaque, glass, tone_map] = pipelines(device, screen.format(), bug);

    for time in [0.0, 1.0] {
        let objects = objects(time);
        queue.write_buffer(&frame, 0, bytemuck::cast_slice(&frame_uniforms(time, bug)));
        for (object, buffer) in objects.iter().zip(&uniforms) {
            if !(bug == Some(Bug::StaleMatrix) && object.name == "egg" && time > 0.0) {
                queue.write_buffer(buffer, 0, bytemuck::cast_slice(&object_uniforms(object, bug)));
            }
        }
        let bind = |pass: &mut wgpu::RenderPass<'_>,
                    pipeline: &wgpu::RenderPipeline,
                    object: usize,
                    bindings: std::ops::Range<usize>| {
            let resources = [
                frame.as_entire_binding(),
                uniforms[object].as_entire_binding(),
                BindingResource::TextureView(&albedo),
                BindingResource::Sampler(&albedo_sampler),
                BindingResource::TextureView(&shadow_map),
                BindingResource::Sampler(&shadow_sampler),
                BindingResource::TextureView(&radiance),
            ];
            let entries = Vec::from_iter(
                (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
            );
            let (layout, entries) = (&pipeline.get_bind_group_layout(0), &entries[bindings]);
            pass.set_pipeline(pipeline);
            pass.set_bind_group(
                0,
                &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
                &[],
            );
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        let sky = Some(wgpu::Color { r: 0.15, g: 0.25, b: 0.5, a: 1.0 });
        for (label, attachments, clear, pipeline, drawn, bindings) in [
            ("shadows", [None, Some(&shadow_map)], sky, &caster, 0..3, 0..2),
            ("lighting", [Some(&radiance), Some(&depth)], sky, &opaque, 0..3, 0..6),
            ("glass", [Some(&radiance), Some(&depth)], None, &glass, 3..4, 0..6),
        ] {
            let mut pass = begin(&mut encoder, label, attachments, clear);
            for object in drawn {
                let mesh = &meshes[objects[object].mesh];
                bind(&mut pass, pipeline, object, bindings.clone());
                pass.set_vertex_buffer(0, mesh.slice(..));
                pass.draw(0..mesh.size() as u32 / 32, 0..1);
            }
        }
        let mut pass = begin(&mut encoder, "tone map", [Some(&view(&screen)), None], sky);
        bind(&mut pass, &tone_map, 0, 6..7);
        pass.draw(0..3, 0..1);
        drop(pass);
        queue.submit([encoder.finish()]);
    }
    screen
}
