//! Seeded random wgpu programs, on which the verdict must raise no false alarm.
//!
//! Each uploads some textures, draws random geometry with random shaders and state, and then draws or computes from that.

mod assumptions;
mod geometry;
mod shaders;
mod states;
mod textures;

use fastrand::Rng;
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, TextureFormat, TextureUsages};

pub use self::assumptions::{ASSUMPTIONS, Assumption};
use self::geometry::Mesh;
use self::shaders::Writer;
use self::states::PassShape;
use self::textures::Input;

struct Program<'a> {
    device: &'a wgpu::Device,
    queue: &'a wgpu::Queue,
    dice: Rng,
    size: [u32; 2],
    inputs: Vec<Input>,
    encoder: wgpu::CommandEncoder,
    results: Vec<wgpu::Texture>,
}

fn pick<T: Copy>(dice: &mut Rng, choices: &[T]) -> T {
    choices[dice.usize(..choices.len())]
}

fn one_in(dice: &mut Rng, count: u32) -> bool {
    dice.u32(..count) == 0
}

fn between(dice: &mut Rng, least: f32, most: f32) -> f32 {
    least + (most - least) * dice.f32()
}

/// The widest that the device can draw into.
fn float_format(device: &wgpu::Device) -> TextureFormat {
    if device.adapter_info().backend == wgpu::Backend::Gl {
        TextureFormat::Rgba16Float
    } else {
        TextureFormat::Rgba32Float
    }
}

/// Submits one program, which needs no feature. It gives the textures that it writes.
pub fn run(seed: u64, device: &wgpu::Device, queue: &wgpu::Queue) -> Vec<wgpu::Texture> {
    let mut dice = Rng::with_seed(seed);
    let encoder = device.create_command_encoder(&Default::default());
    let size = if dice.bool() { [32, 32] } else { [dice.u32(20..72), dice.u32(17..40)] };
    let mut program = Program { device, queue, dice, size, inputs: Vec::new(), encoder, results: Vec::new() };
    for _ in 0..program.dice.usize(1..3) {
        program.inputs.push(Input::uploaded(&mut program.dice, device, queue));
    }
    program.draw("first");
    match program.dice.u32(..4) {
        0 => program.draw("second"),
        1 => program.compute(),
        _ => {}
    }
    program.queue.submit([program.encoder.finish()]);
    program.results
}

impl Program<'_> {
    fn buffer(&self, bytes: &[u8], usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytes,
            usage,
        })
    }

    fn texture(
        &self,
        label: &str,
        format: TextureFormat,
        sample_count: u32,
        usage: TextureUsages,
    ) -> wgpu::Texture {
        let shape = textures::shape(format, [self.size[0], self.size[1], 1], usage);
        self.device.create_texture(&wgpu::TextureDescriptor { label: Some(label), sample_count, ..shape })
    }

    /// With just the bindings that the text uses, which are those that an automatic layout has.
    fn group(
        &mut self,
        layout: &wgpu::BindGroupLayout,
        text: &str,
        more: &[(&str, u32, BindingResource<'_>)],
    ) -> wgpu::BindGroup {
        let numbers: [f32; 8] = std::array::from_fn(|_| between(&mut self.dice, -1.0, 2.0));
        let numbers = self.buffer(bytemuck::cast_slice(&numbers), wgpu::BufferUsages::UNIFORM);
        let mut all = vec![("numbers".to_string(), 0, numbers.as_entire_binding())];
        all.extend((0..).zip(&self.inputs).flat_map(|(index, input)| input.bindings(index)));
        all.extend(
            more.iter().map(|(name, binding, resource)| (name.to_string(), *binding, resource.clone())),
        );
        let used = all.into_iter().filter(|(name, ..)| text.matches(name).count() > 1);
        let entries =
            &Vec::from_iter(used.map(|(_, binding, resource)| wgpu::BindGroupEntry { binding, resource }));
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    fn module(&self, text: &str) -> wgpu::ShaderModule {
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(text.into()),
        })
    }

    fn draw(&mut self, label: &str) {
        let shape = PassShape::new(&mut self.dice, float_format(self.device));
        let drawn = TextureUsages::RENDER_ATTACHMENT;
        let color = self.texture(label, shape.color, 1, drawn | TextureUsages::TEXTURE_BINDING);
        let multisampled =
            (shape.samples > 1).then(|| self.texture("samples", shape.color, shape.samples, drawn));
        let sampled =
            if shape.samples == 1 { TextureUsages::TEXTURE_BINDING } else { TextureUsages::empty() };
        let depth = shape.depth.map(|format| self.texture("depth", format, shape.samples, drawn | sampled));
        let [color_view, multisampled_view, depth_view] =
            [Some(&color), multisampled.as_ref(), depth.as_ref()]
                .map(|texture| texture.map(|texture| texture.create_view(&Default::default())));
        let [r, g, b, a] = [(); 4].map(|()| self.dice.f64());
        let color_attachments = &[multisampled_view.as_ref().or(color_view.as_ref()).map(|view| {
            wgpu::RenderPassColorAttachment {
                view,
                depth_slice: None,
                resolve_target: color_view.as_ref().filter(|_| shape.samples > 1),
                ops: states::operations(&mut self.dice, wgpu::Color { r, g, b, a }, shape.samples > 1),
            }
        })];
        let depth_stencil_attachment = depth_view.as_ref().zip(shape.depth).map(|(view, format)| {
            wgpu::RenderPassDepthStencilAttachment {
                view,
                depth_ops: Some(states::operations(&mut self.dice, f32::from(!shape.is_reversed), false)),
                stencil_ops: format.has_stencil_aspect().then(|| states::operations(&mut self.dice, 1, true)),
            }
        });
        let descriptor = wgpu::RenderPassDescriptor {
            label: Some(label),
            color_attachments,
            depth_stencil_attachment,
            ..Default::default()
        };
        let mut pass = self.encoder.begin_render_pass(&descriptor).forget_lifetime();
        for _ in 0..pick(&mut self.dice, &[1, 1, 2]) {
            self.draw_with_a_new_pipeline(&mut pass, &shape);
        }
        drop(pass);
        if shape.color != TextureFormat::Rgba8Uint && shape.color != TextureFormat::Rgba32Float {
            self.inputs.push(Input::drawn(&mut self.dice, self.device, &color));
        }
        self.inputs.extend(
            depth
                .filter(|_| shape.samples == 1)
                .map(|depth| Input::drawn(&mut self.dice, self.device, &depth)),
        );
        self.results.push(color);
    }

    fn draw_with_a_new_pipeline(&mut self, pass: &mut wgpu::RenderPass<'_>, shape: &PassShape) {
        let primitive = states::primitive(&mut self.dice);
        let text = Writer::new(&mut self.dice, &self.inputs).render(shape);
        let module = &self.module(&text);
        let compilation_options = wgpu::PipelineCompilationOptions::default();
        let targets = &[Some(shape.target(&mut self.dice))];
        let pipeline = self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: compilation_options.clone(),
                buffers: &[Some(Mesh::LAYOUT)],
            },
            primitive,
            depth_stencil: shape.depth_stencil(&mut self.dice, primitive.topology),
            multisample: shape.multisample(&mut self.dice),
            fragment: Some(wgpu::FragmentState { module, entry_point: None, compilation_options, targets }),
            multiview_mask: None,
            cache: None,
        });
        pass.set_pipeline(&pipeline);
        for _ in 0..self.dice.usize(1..4) {
            let mesh = Mesh::new(&mut self.dice, primitive.topology);
            pass.set_bind_group(0, &self.group(&pipeline.get_bind_group_layout(0), &text, &[]), &[]);
            states::set_dynamic(&mut self.dice, pass, self.size);
            pass.set_vertex_buffer(
                0,
                self.buffer(bytemuck::cast_slice(&mesh.vertices), wgpu::BufferUsages::VERTEX).slice(..),
            );
            let instances = 0..pick(&mut self.dice, &[1, 1, 2]);
            if mesh.indices.is_empty() {
                pass.draw(0..mesh.vertices.len() as u32, instances);
            } else {
                pass.set_index_buffer(
                    self.buffer(bytemuck::cast_slice(&mesh.indices), wgpu::BufferUsages::INDEX).slice(..),
                    wgpu::IndexFormat::Uint32,
                );
                pass.draw_indexed(0..mesh.indices.len() as u32, 0, instances);
            }
        }
    }

    fn compute(&mut self) {
        let (format, name) = pick(
            &mut self.dice,
            &[(TextureFormat::Rgba8Unorm, "rgba8unorm"), (TextureFormat::Rgba16Float, "rgba16float")],
        );
        let image = self.texture("computed", format, 1, TextureUsages::STORAGE_BINDING);
        let [across, down] = self.size.map(|side| side.div_ceil(8));
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let [values, counts] =
            [4 * 64 * (across * down) as usize, 64].map(|bytes| self.buffer(&vec![0; bytes], usage));
        let text = Writer::new(&mut self.dice, &self.inputs).compute(name);
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self.module(&text),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let view = image.create_view(&Default::default());
        let outputs = [
            ("image", 20, BindingResource::TextureView(&view)),
            ("values", 21, values.as_entire_binding()),
            ("counts", 22, counts.as_entire_binding()),
        ];
        let group = self.group(&pipeline.get_bind_group_layout(0), &text, &outputs);
        let mut pass = self.encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some("compute"),
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(across, down, 1);
        drop(pass);
        self.encoder.copy_buffer_to_buffer(&values, 16, &counts, 8, 32);
        self.results.push(image);
    }
}
