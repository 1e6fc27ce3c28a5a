//! On a platform, the device offers what wgpu offers there, and refuses what wgpu refuses there.

use viewproof_device::{Fault, FindingKind, Platform, Simulation, TestGpu, simulate};
use wgpu::util::DeviceExt;
use wgpu::{Backend, BufferUsages, DownlevelFlags, Features, TextureFormat, TextureUsages};

use crate::support::{Bench, COVER, Drawing, Target, alone, trial};

const WHITE: &str = "@fragment fn main() -> @location(0) vec4f { return vec4f(1); }";

/// Calls that the reference accepts, each with the platforms that refuse it and words of their error.
const REFUSALS: &[(&str, &[Platform], &str, Calls)] = &[
    ("a_uniform_of_4_bytes", &[WEBGL], "has a size of 4", |bench| fade(bench, "")),
    ("a_compute_pipeline", &[WEBGL], "COMPUTE_SHADERS", |bench| compute(bench, 1)),
    ("a_workgroup_of_256", &[WEBGL, ANDROID], "create_compute_pipeline", |bench| compute(bench, 256)),
    ("an_indirect_buffer", &[WEBGL], "INDIRECT_EXECUTION", |bench| _ = buffer(bench, BufferUsages::INDIRECT)),
    ("a_copy_from_vertices_to_indices", &[WEBGL], "UNRESTRICTED_INDEX_BUFFER", |bench| {
        let from = buffer(bench, BufferUsages::VERTEX | BufferUsages::COPY_SRC);
        let to = buffer(bench, BufferUsages::INDEX | BufferUsages::COPY_DST);
        bench.submit(|encoder| encoder.copy_buffer_to_buffer(&from, 0, &to, 0, None));
    }),
    ("a_view_in_srgb", &[WEBGL], "VIEW_FORMATS", |bench| {
        let shape = bench.shape(TextureFormat::Bgra8Unorm, [1; 3]);
        _ = bench.device.create_texture(&wgpu::TextureDescriptor {
            view_formats: &[TextureFormat::Bgra8UnormSrgb],
            ..shape
        });
    }),
    ("a_texture_of_8192", &[WEBGL, ANDROID], "8192", |bench| {
        _ = bench.device.create_texture(&bench.shape(TextureFormat::R8Unorm, [8192, 1, 1]));
    }),
    ("an_upload_of_depth", &[WEBGL], "DEPTH_TEXTURE_AND_BUFFER_COPIES", |bench| {
        bench.texture(&bench.shape(TextureFormat::Depth16Unorm, [2, 1, 1]), &[0; 4]);
    }),
    ("a_readback_of_depth", &[WEBGL], "DEPTH_TEXTURE_AND_BUFFER_COPIES", |bench| {
        let depth = bench.device.create_texture(&bench.shape(TextureFormat::Depth32Float, [1; 3]));
        let to = wgpu::TexelCopyBufferInfo {
            buffer: &buffer(bench, BufferUsages::COPY_DST),
            layout: Default::default(),
        };
        bench.submit(|encoder| encoder.copy_texture_to_buffer(depth.as_image_copy(), to, depth.size()));
    }),
    ("targets_that_blend_apart", &[WEBGL], "INDEPENDENT_BLEND", |bench| {
        let plain = wgpu::ColorTargetState::from(TextureFormat::Rgba8Unorm);
        let blended =
            wgpu::ColorTargetState { blend: Some(wgpu::BlendState::ALPHA_BLENDING), ..plain.clone() };
        let text = "struct Out { @location(0) a: vec4f, @location(1) b: vec4f } @fragment fn main() -> Out { return Out(); }";
        Drawing { targets: vec![Some(plain), Some(blended)], ..Drawing::default() }
            .build(bench, &format!("{COVER}{text}"));
    }),
    ("a_clamped_bias", &[WEBGL], "DEPTH_BIAS_CLAMP", |bench| {
        let mut drawing =
            Drawing::default().with_depth(TextureFormat::Depth32Float, wgpu::CompareFunction::Less);
        drawing.depth_stencil.as_mut().expect("it has one").bias.clamp = 0.5;
        drawing.build(bench, &format!("{COVER}{WHITE}"));
    }),
    ("a_shader_for_each_sample", &[WEBGL], "MULTISAMPLED_SHADING", |bench| {
        bench.wgsl("@fragment fn main(@builtin(sample_index) index: u32) {}");
    }),
    ("an_array_of_cubes", &[WEBGL], "CUBE_ARRAY_TEXTURES", |bench| {
        bench.wgsl("@group(0) @binding(0) var probes: texture_cube_array<f32>;");
    }),
    ("one_texture_with_two_samplers", &[WEBGL], "cannot be written as GLSL ES", |bench| {
        sampling(bench, "textureSample(paint, near, at.xy) + textureSample(paint, far, at.xy)");
    }),
    ("a_count_of_mip_levels", &[WEBGL], "cannot be written as GLSL ES", |bench| {
        sampling(bench, "vec4f(f32(textureNumLevels(paint)))");
    }),
    ("a_bound_depth_attachment", &[WEBGL, ANDROID], "READ_ONLY_DEPTH_STENCIL", |bench| bind_depth(bench, 0)),
    ("a_target_of_packed_floats", &[ANDROID], "Rg11b10Ufloat", |bench| {
        let shape = bench.shape(TextureFormat::Rg11b10Ufloat, [1; 3]);
        _ = bench
            .device
            .create_texture(&wgpu::TextureDescriptor { usage: TextureUsages::RENDER_ATTACHMENT, ..shape });
    }),
    ("a_uniform_of_16_bytes", &[], "", |bench| fade(bench, ", a: f32, b: f32, c: f32")),
    ("one_texture_with_one_sampler", &[], "", |bench| sampling(bench, "textureSample(paint, near, at.xy)")),
    ("another_level_of_a_depth_attachment", &[], "", |bench| bind_depth(bench, 1)),
];

type Calls = fn(&Bench);

const WEBGL: Platform = Platform::WebGl2;
const BROWSER: Platform = Platform::WebGpu;
const ANDROID: Platform = Platform::LowEndAndroid;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = alone![
        each_reports_its_backend_and_its_limits,
        each_draws_the_references_bytes,
        each_has_its_own_surface,
        webgl_has_no_feature_for_its_float_targets,
        a_pipeline_that_is_no_glsl_is_an_internal_error,
        a_browser_holds_shaders_to_uniformity,
        a_seed_picks_the_platform,
    ];
    since_31! { trials.extend(alone![webgl_binds_a_texture_in_one_dimension]); }
    trials.extend(REFUSALS.iter().map(|&(name, refusers, words, calls)| {
        trial(&format!("platforms::{name}"), move || {
            assert_eq!(first_error(TestGpu::reference(), calls), None);
            for &platform in Platform::ALL {
                let error = first_error(TestGpu::on(platform), calls);
                assert_eq!(error.is_some(), refusers.contains(&platform), "on {platform}: {error:?}");
                assert!(error.as_ref().is_none_or(|error| error.contains(words)), "on {platform}: {error:?}");
            }
        })
    }));
    trials
}

fn first_error(gpu: TestGpu, calls: impl Fn(&Bench)) -> Option<String> {
    let bench = Bench::on(gpu);
    bench.device.on_uncaptured_error(std::sync::Arc::new(drop));
    calls(&bench);
    let finding = bench.report().findings.into_iter().next()?;
    assert_eq!(finding.kind, FindingKind::Refused);
    Some(finding.message)
}

fn buffer(bench: &Bench, usage: BufferUsages) -> wgpu::Buffer {
    bench.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: &[0; 16],
        usage,
    })
}

fn compute(bench: &Bench, size: u32) {
    bench.pipeline(&bench.wgsl(&format!("@compute @workgroup_size({size}) fn main() {{}}")), None, &[]);
}

fn fade(bench: &Bench, padding: &str) {
    let text = format!(
        "{COVER} struct Fade {{ amount: f32{padding} }} @group(0) @binding(0) var<uniform> fade: Fade;
        @group(0) @binding(1) var<uniform> unused: f32;
        @fragment fn main() -> @location(0) vec4f {{ return vec4f(fade.amount); }}"
    );
    Drawing::default().build(bench, &text);
}

fn sampling(bench: &Bench, color: &str) {
    let text = format!(
        "{COVER} @group(0) @binding(0) var paint: texture_2d<f32>;
        @group(0) @binding(1) var near: sampler; @group(0) @binding(2) var far: sampler;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{ return {color}; }}"
    );
    Drawing::default().build(bench, &text);
}

fn bind_texture(
    bench: &Bench,
    view: &wgpu::TextureView,
    sample_type: wgpu::TextureSampleType,
) -> wgpu::BindGroup {
    let ty =
        wgpu::BindingType::Texture { sample_type, view_dimension: Default::default(), multisampled: false };
    let entries = &[wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::FRAGMENT,
        ty,
        count: None,
    }];
    let layout =
        bench.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    bench.group(&layout, &[wgpu::BindingResource::TextureView(view)])
}

/// Binds one level of a texture, whose first level is the pass's read-only depth.
fn bind_depth(bench: &Bench, bound_level: u32) {
    let shape =
        wgpu::TextureDescriptor { mip_level_count: 2, ..bench.shape(TextureFormat::Depth32Float, [2, 2, 1]) };
    let depth = bench.device.create_texture(&shape);
    let level = |base_mip_level| {
        depth.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level,
            mip_level_count: Some(1),
            ..Default::default()
        })
    };
    let group = bind_texture(bench, &level(bound_level), wgpu::TextureSampleType::Depth);
    let attachment =
        wgpu::RenderPassDepthStencilAttachment { view: &level(0), depth_ops: None, stencil_ops: None };
    let descriptor =
        wgpu::RenderPassDescriptor { depth_stencil_attachment: Some(attachment), ..Default::default() };
    bench.submit(|encoder| encoder.begin_render_pass(&descriptor).set_bind_group(0, &group, &[]));
}

since_31! {
    fn webgl_binds_a_texture_in_one_dimension() {
        let bind_a_layer = |bench: &Bench| {
            let layers = bench.device.create_texture(&bench.shape(TextureFormat::R8Uint, [1, 1, 3]));
            let dimension = Some(wgpu::TextureViewDimension::D2);
            let view = layers.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() });
            bind_texture(bench, &view, wgpu::TextureSampleType::Uint);
        };
        assert_eq!(first_error(TestGpu::on(ANDROID), bind_a_layer), None);
        let error = first_error(TestGpu::on(WEBGL), bind_a_layer).expect("it is refused");
        assert!(error.contains("ARBITRARY_BINDING_VIEW_DIMENSIONS"), "{error}");
    }
}

fn each_reports_its_backend_and_its_limits() {
    let describe = |&platform: &Platform| {
        let gpu = TestGpu::on(platform);
        let adapter = gpu.adapter();
        let device = gpu.open().0;
        assert_eq!(device.adapter_info().backend, adapter.get_info().backend);
        assert!(device.limits().check_limits(&TestGpu::reference().adapter().limits()));
        let has_compute =
            adapter.get_downlevel_capabilities().flags.contains(DownlevelFlags::COMPUTE_SHADERS);
        let opens_by_default = pollster::block_on(adapter.request_device(&Default::default())).is_ok();
        let has_bc = device.features().contains(Features::TEXTURE_COMPRESSION_BC);
        let storage_buffers = device.limits().max_storage_buffers_per_shader_stage;
        (adapter.get_info().backend, storage_buffers, has_compute, opens_by_default, has_bc)
    };
    let wanted = [
        (Backend::Gl, 0, false, false, false),
        (Backend::BrowserWebGpu, 8, true, true, true),
        (Backend::Vulkan, 4, true, false, false),
        (Backend::Metal, 29, true, true, true),
    ];
    assert_eq!(Vec::from_iter(Platform::ALL.iter().map(describe)), wanted);
}

fn each_draws_the_references_bytes() {
    let draw = |gpu: TestGpu| {
        let bench = Bench::on(gpu);
        let drawing = Drawing::to(TextureFormat::Rgba16Float);
        let text =
            "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f { return sin(at); }";
        let target = Target::new(&bench, &drawing, [8, 8]);
        target.pass(&drawing.build(&bench, &format!("{COVER}{text}")), |pass| pass.draw(0..3, 0..1));
        bench.report().assert_clean();
        bench.gpu().picture(&target.colors[0].0).expect("it was drawn")
    };
    let wanted = draw(TestGpu::reference());
    assert!(Platform::ALL.iter().all(|&platform| draw(TestGpu::on(platform)) == wanted));
}

fn each_has_its_own_surface() {
    use TextureFormat::{Bgra8Unorm, Bgra8UnormSrgb, Rgba8UnormSrgb};
    for (&platform, preferred) in
        Platform::ALL.iter().zip([Rgba8UnormSrgb, Bgra8Unorm, Rgba8UnormSrgb, Bgra8UnormSrgb])
    {
        let gpu = TestGpu::on(platform);
        let surface = gpu.surface([2, 2]);
        let config = surface.get_default_config(&gpu.adapter(), 2, 2).expect("it can present");
        assert_eq!(config.format, preferred);
        let is_accepted = |config: wgpu::SurfaceConfiguration| {
            let device = gpu.open().0;
            let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
            surface.configure(&device, &config);
            pollster::block_on(scope.pop()).is_none()
        };
        assert!(is_accepted(config.clone()));
        let hard_coded = wgpu::SurfaceConfiguration { format: Bgra8UnormSrgb, ..config.clone() };
        assert_eq!(is_accepted(hard_coded), platform == Platform::Apple);
        let view_formats = vec![preferred.add_srgb_suffix(), preferred.remove_srgb_suffix()];
        let with_views = wgpu::SurfaceConfiguration { view_formats, ..config.clone() };
        assert_eq!(is_accepted(with_views), ![WEBGL, ANDROID].contains(&platform));
        assert!(!is_accepted(wgpu::SurfaceConfiguration {
            present_mode: wgpu::PresentMode::Mailbox,
            ..config
        }));
    }
}

fn webgl_has_no_feature_for_its_float_targets() {
    let gpu = TestGpu::on(WEBGL);
    let adapter = gpu.adapter();
    let required_features = Features::RG11B10UFLOAT_RENDERABLE;
    assert!(!(adapter.features() | gpu.open().0.features()).contains(required_features));
    let descriptor =
        wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
    assert!(pollster::block_on(adapter.request_device(&descriptor)).is_err());
    let usages = adapter.get_texture_format_features(TextureFormat::Rg11b10Ufloat).allowed_usages;
    assert!(usages.contains(TextureUsages::RENDER_ATTACHMENT));
}

fn a_pipeline_that_is_no_glsl_is_an_internal_error() {
    let bench = Bench::on(TestGpu::on(WEBGL));
    let scope = bench.device.push_error_scope(wgpu::ErrorFilter::Internal);
    sampling(&bench, "textureSample(paint, near, at.xy) + textureSample(paint, far, at.xy)");
    assert!(pollster::block_on(scope.pop()).is_some());
}

fn a_browser_holds_shaders_to_uniformity() {
    let kinds = |platform| {
        let bench = Bench::on(TestGpu::on(platform));
        bench.wgsl("@fragment fn main(@location(0) x: f32) { if x > 0 { _ = dpdx(x); } }");
        Vec::from_iter(bench.report().findings.iter().map(|finding| finding.kind))
    };
    assert_eq!(kinds(BROWSER), [FindingKind::Uniformity]);
    assert_eq!(kinds(Platform::Apple), []);
}

fn a_seed_picks_the_platform() {
    let run = |seeds: Simulation, padding: &str| {
        simulate(seeds.saving_in(env!("CARGO_TARGET_TMPDIR")), |gpu| {
            let bench = Bench::on(gpu.clone());
            bench.submit(|_| {});
            fade(&bench, padding);
        })
    };
    let seeds = || Simulation::new(30).with(Fault::OtherPlatform);
    run(seeds(), ", a: f32, b: f32, c: f32").expect("it is padded");
    let found = run(seeds(), "").expect_err("it is not padded");
    assert!(found.faults().eq(["the device was TestGpu::on(Platform::WebGl2)"]), "{found}");
    assert!(found.to_string().contains("BUFFER_BINDINGS_NOT_16_BYTE_ALIGNED"), "{found}");
    let replay = Simulation::new(1).replaying(found.trace().expect("it was saved"));
    assert_eq!(run(replay, "").expect_err("it replays").to_string(), found.to_string());
    run(seeds().on_platforms([ANDROID, Platform::Apple]), "").expect("those have no such rule");
}
