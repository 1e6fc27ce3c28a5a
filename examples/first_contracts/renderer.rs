//! Plain wgpu, which knows nothing of the test device: a bar chart that uploads only the bar that has changed.

const SHADER: &str = "
    @vertex fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) bar: u32, @location(0) height: f32)
        -> @builtin(position) vec4f {
        let corner = vec2(f32(bar) + 0.75 * f32(index & 1), height * f32(index >> 1));
        return vec4(corner / 8 - 1, 0, 1);
    }

    @fragment fn fragment() -> @location(0) vec4f {
        return vec4(1, 0.6, 0.1, 1);
    }";
const BAR_BYTES: u64 = size_of::<f32>() as u64;

pub struct Chart {
    device: wgpu::Device,
    queue: wgpu::Queue,
    target: wgpu::Texture,
    pipeline: wgpu::RenderPipeline,
    heights: Vec<f32>,
    buffer: wgpu::Buffer,
}

/// The capacity is the next power of two.
fn buffer_size(heights: &[f32]) -> u64 {
    BAR_BYTES * heights.len().next_power_of_two() as u64
}

fn upload(device: &wgpu::Device, queue: &wgpu::Queue, heights: &[f32]) -> wgpu::Buffer {
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("heights"),
        size: buffer_size(heights),
        usage: wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    queue.write_buffer(&buffer, 0, bytemuck::cast_slice(heights));
    buffer
}

impl Chart {
    /// The target has room for 16 bars, each up to 16 high.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, target: wgpu::Texture, heights: &[f32]) -> Self {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let bars = wgpu::VertexBufferLayout {
            array_stride: BAR_BYTES,
            step_mode: wgpu::VertexStepMode::Instance,
            attributes: &wgpu::vertex_attr_array![0 => Float32],
        };
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(bars)],
            },
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::TriangleStrip,
                ..Default::default()
            },
            depth_stencil: None,
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(target.format().into())],
            }),
            multiview_mask: None,
            cache: None,
        });
        let buffer = upload(&device, &queue, heights);
        Self { device, queue, target, pipeline, heights: heights.into(), buffer }
    }

    pub fn push(&mut self, height: f32) {
        self.heights.push(height);
        self.update(self.heights.len() - 1);
    }

    /// The last bar takes the place of the one that goes.
    pub fn swap_remove(&mut self, bar: usize) {
        self.heights.swap_remove(bar);
        self.update(bar);
    }

    fn update(&mut self, bar: usize) {
        if self.buffer.size() != buffer_size(&self.heights) {
            self.buffer = upload(&self.device, &self.queue, &self.heights);
        } else if let Some(height) = self.heights.get(bar) {
            self.queue.write_buffer(&self.buffer, BAR_BYTES * bar as u64, bytemuck::bytes_of(height));
        }
    }

    pub fn draw(&self) -> &wgpu::Texture {
        let attachment = wgpu::RenderPassColorAttachment {
            view: &self.target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations {
                load: wgpu::LoadOp::Clear(wgpu::Color::BLACK),
                store: wgpu::StoreOp::Store,
            },
        };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("bars"),
            color_attachments: &[Some(attachment)],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, self.buffer.slice(..));
        pass.draw(0..4, 0..self.heights.len() as u32);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        &self.target
    }
}
