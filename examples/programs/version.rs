//! What differs on wgpu 30, where shaders come from an older naga.

use std::borrow::Cow;

use viewproof_device::wgpu30::TestGpu;

const SHADER: &str = "override LOD0: u32; struct Numbers { all: array<u32, 2> } var<immediate> numbers: Numbers;
    @group(0) @binding(0) var picture: texture_storage_2d<rgba8uint, write>;
    @compute @workgroup_size(1) fn pass2() { textureStore(picture, vec2(0), vec4(LOD0, numbers.all[1], 0, 255)); }";

fn pipeline(device: &wgpu::Device, constants: &[(&str, f64)]) -> wgpu::ComputePipeline {
    let ir = wgpu::naga::front::wgsl::parse_str(SHADER).expect("it parses");
    let source = wgpu::ShaderSource::Naga(Cow::Owned(ir));
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: Some("pass2"),
        compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
        cache: None,
    })
}

#[test]
fn its_ir_keeps_its_names_and_its_arrays_of_immediates() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let (pipeline, target) =
        (pipeline(&device, &[("LOD0", 7.0)]), gpu.target(&device, [1, 1], wgpu::TextureFormat::Rgba8Uint));
    let view = target.create_view(&Default::default());
    let entries = &[wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(&view) }];
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.set_immediates(0, &[1, 0, 0, 0, 9, 0, 0, 0]);
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    queue.submit([encoder.finish()]);
    assert_eq!(gpu.picture(&target)?.pixels(), [[7, 9, 0, 255]]);
    Ok(())
}

#[test]
fn an_override_with_no_value_is_an_error() {
    let (device, _) = TestGpu::reference().open();
    let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
    pipeline(&device, &[]);
    assert!(pollster::block_on(scope.pop()).is_some_and(|error| error.to_string().contains("LOD0")));
}
