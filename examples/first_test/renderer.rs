//! Plain wgpu, which knows nothing of the test device.

const SHADER: &str = "
    struct Corner { @builtin(position) position: vec4f, @location(0) color: vec3f }

    @vertex fn vertex(@builtin(vertex_index) index: u32) -> Corner {
        let positions = array(vec2(0.0, 0.8), vec2(-0.7, -0.8), vec2(0.7, -0.8));
        return Corner(vec4(positions[index], 0, 1), vec3f(vec3(index) == vec3(0, 1, 2)));
    }

    @fragment fn fragment(corner: Corner) -> @location(0) vec4f {
        return vec4(corner.color, 1);
    }";

pub fn draw(device: &wgpu::Device, queue: &wgpu::Queue, target: &wgpu::Texture) {
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let targets = &[Some(target.format().into())];
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets,
        }),
        multiview_mask: None,
        cache: None,
    });
    let attachment = wgpu::RenderPassColorAttachment {
        view: &target.create_view(&Default::default()),
        depth_slice: None,
        resolve_target: None,
        ops: wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store },
    };
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(attachment)],
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.draw(0..3, 0..1);
    drop(pass);
    queue.submit([encoder.finish()]);
}
