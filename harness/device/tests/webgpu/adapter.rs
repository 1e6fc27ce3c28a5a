//! What a test can choose of its adapter, and what a device says of itself.

use libtest_mimic::{Completion, Trial};
use viewproof_device::TestGpu;
use wgpu::{Backend, Features, InstanceFlags, TextureFormat};

use crate::support::{Bench, COVER, Drawing, Target, alone};

pub fn trials() -> Vec<Trial> {
    let mut trials = alone![
        a_test_chooses_the_backend_that_is_reported,
        a_strict_instance_refuses_what_webgpu_lacks,
        a_hidden_feature_cannot_be_had,
    ];
    trials.push(Trial::ignorable_test("adapter::the_counters_follow_what_the_program_holds", || {
        let probe = wgpu::InternalCounters::default().hal.buffers;
        probe.set(1);
        if probe.read() == 0 {
            return Ok(Completion::ignored_with("wgpu lacks its cargo feature `counters`"));
        }
        the_counters_follow_what_the_program_holds();
        Ok(Completion::Completed)
    }));
    trials
}

fn a_test_chooses_the_backend_that_is_reported() {
    assert_eq!(TestGpu::reference().adapter().get_info().backend, Backend::Noop);
    let gpu = TestGpu::reference().with_backend(Backend::Vulkan).without_features(Features::SHADER_F16);
    let found =
        pollster::block_on(gpu.instance().request_adapter(&Default::default())).expect("there is one");
    assert_eq!([found.get_info().backend, gpu.open().0.adapter_info().backend], [Backend::Vulkan; 2]);
}

fn a_strict_instance_refuses_what_webgpu_lacks() {
    let refuses_dont_care = |flags| {
        let bench = Bench::on(TestGpu::reference().with_instance_flags(flags).expect("it complies"));
        let drawing = Drawing::default();
        let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
        let target = Target { dont_care: true, ..Target::new(&bench, &drawing, [1, 1]) };
        let scope = bench.device.push_error_scope(wgpu::ErrorFilter::Validation);
        target.pass(&drawing.build(&bench, &text), |pass| pass.draw(0..3, 0..1));
        pollster::block_on(scope.pop()).is_some()
    };
    assert!(refuses_dont_care(InstanceFlags::STRICT_WEBGPU_COMPLIANCE));
    assert!(!refuses_dont_care(InstanceFlags::all() - InstanceFlags::STRICT_WEBGPU_COMPLIANCE));
}

fn a_hidden_feature_cannot_be_had() {
    let hidden = Features::SHADER_F16 | Features::SUBGROUP;
    let gpu =
        TestGpu::reference().without_features(Features::SHADER_F16).without_features(Features::SUBGROUP);
    assert_eq!(gpu.adapter().features(), TestGpu::reference().adapter().features() - hidden);
    assert!(!gpu.open().0.features().intersects(hidden));
    let descriptor = wgpu::DeviceDescriptor { required_features: Features::SHADER_F16, ..Default::default() };
    assert!(pollster::block_on(gpu.adapter().request_device(&descriptor)).is_err());
}

fn the_counters_follow_what_the_program_holds() {
    let bench = Bench::on(TestGpu::reference());
    let counts = || {
        let hal = bench.device.get_internal_counters().hal;
        let memory = [hal.buffers, hal.buffer_memory, hal.textures, hal.texture_memory];
        let others = [hal.texture_views, hal.samplers, hal.shader_modules, hal.render_pipelines];
        [memory, others].map(|counters| counters.map(|counter| counter.read()))
    };
    let buffer = bench.buffer(&[0u32; 64]);
    let texture = bench.device.create_texture(&bench.shape(TextureFormat::Rgba8Unorm, [8, 4, 1]));
    let view = texture.create_view(&Default::default());
    let others = (
        bench.device.create_sampler(&Default::default()),
        bench.wgsl(COVER),
        Drawing::default()
            .with_depth(TextureFormat::Depth32Float, wgpu::CompareFunction::Less)
            .build(&bench, COVER),
    );
    assert_eq!(counts(), [[1, 256, 1, 128], [1; 4]]);
    buffer.destroy();
    drop((texture, others));
    assert_eq!(counts(), [[0, 0, 1, 128], [1, 0, 0, 0]], "a view keeps its texture");
    drop(view);
    assert_eq!(counts(), [[0; 4]; 2]);
}
