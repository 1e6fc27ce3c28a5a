//! Storage textures that are both read and written, in formats for which WebGPU does not promise that.

use viewproof_device::TestGpu;
use wgpu::StorageTextureAccess::{self, ReadOnly, ReadWrite, WriteOnly};
use wgpu::{BindingResource, Features, TextureFormat, TextureUsages};

use super::{Program, Verdict, error_of, in_every_way};
use crate::support::{Bench, alone};

const FEATURE: Features = Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
const FORMAT: TextureFormat = TextureFormat::Rgba8Uint;
/// It loads in a function, a loop and a branch. Its second texture has a type like the first's, but write-only.
const SHADER: &str = "
    @group(0) @binding(1) var image: texture_storage_2d<rgba8uint, read_write>;
    @group(1) @binding(0) var unused: texture_storage_2d<rgba8uint, write>;
    fn texel(x: u32) -> vec4u { return textureLoad(image, vec2(x, 0)); }
    @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) x: u32) {
        for (var round = 0; round < 2; round++) {
            if x < 2 { textureStore(image, vec2(x, 0), textureLoad(image, vec2(x, 0)) * 2); }
        }
        data[x] = pack4xU8(texel(x));
    }";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let programs: [(&str, Program); 2] = [
        ("features::read_write::with_a_layout", |bench| quadruple(bench, Some(&layout(bench, ReadWrite)))),
        ("features::read_write::with_an_automatic_layout", |bench| quadruple(bench, None)),
    ];
    let mut trials = alone![
        it_needs_the_feature,
        another_access_does_not_fit,
        a_texture_has_one_access_in_a_dispatch,
        a_texel_is_no_constant
    ];
    for (name, program) in programs {
        trials.extend(in_every_way(name, FEATURE, Verdict::Judged, program));
    }
    trials
}

fn layout(bench: &Bench, access: StorageTextureAccess) -> wgpu::PipelineLayout {
    let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty,
        count: None,
    };
    let ty = wgpu::BufferBindingType::Storage { read_only: false };
    let data = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let view_dimension = wgpu::TextureViewDimension::D2;
    let image = wgpu::BindingType::StorageTexture { access, format: FORMAT, view_dimension };
    bench.layout(&[entry(0, data), entry(1, image)], 0)
}

fn image(bench: &Bench) -> wgpu::TextureView {
    let usage = TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    let shape = wgpu::TextureDescriptor { usage, ..bench.shape(FORMAT, [2, 1, 1]) };
    bench.texture(&shape, &[1, 2, 3, 4, 5, 6, 7, 8]).create_view(&Default::default())
}

fn quadruple(bench: &Bench, layout: Option<&wgpu::PipelineLayout>) -> Vec<u32> {
    let pipeline = bench.pipeline(&bench.with_data(SHADER), layout, &[]);
    let words = bench.dispatch(&pipeline, [1; 3], &[0; 2], &[BindingResource::TextureView(&image(bench))]);
    assert_eq!(words, [0x100c_0804, 0x201c_1814]);
    words
}

fn it_needs_the_feature() {
    let flags = |gpu: &TestGpu| gpu.adapter().get_texture_format_features(FORMAT).flags;
    assert!(flags(&TestGpu::reference()).contains(wgpu::TextureFormatFeatureFlags::STORAGE_READ_WRITE));
    let bench = Bench::on(TestGpu::reference().without_features(FEATURE));
    assert!(!flags(bench.gpu()).contains(wgpu::TextureFormatFeatureFlags::STORAGE_READ_WRITE));
    let of_layout = error_of(&bench, || drop(layout(&bench, ReadWrite)));
    let of_pipeline = error_of(&bench, || drop(bench.pipeline(&bench.with_data(SHADER), None, &[])));
    for error in [of_layout, of_pipeline] {
        assert!(error.as_ref().is_some_and(|error| error.contains("ReadWrite")), "{error:?}");
    }
}

fn another_access_does_not_fit() {
    let bench = Bench::on(TestGpu::reference());
    let module = bench.with_data(SHADER);
    for access in [ReadOnly, WriteOnly] {
        let error = error_of(&bench, || drop(bench.pipeline(&module, Some(&layout(&bench, access)), &[])));
        assert!(error.as_ref().is_some_and(|error| error.contains("doesn't match the shader")), "{error:?}");
    }

    let only_writes = bench.with_data(
        "@group(0) @binding(1) var image: texture_storage_2d<rgba8uint, write>;
        @compute @workgroup_size(1) fn main() { textureStore(image, vec2(0), vec4(data[0])); }",
    );
    let [read_write, write_only] =
        [ReadWrite, WriteOnly].map(|access| bench.pipeline(&only_writes, Some(&layout(&bench, access)), &[]));
    let data = bench.buffer(&[0u32]);
    let view = image(&bench);
    let resources = [data.as_entire_binding(), BindingResource::TextureView(&view)];
    let group = bench.group(&read_write.get_bind_group_layout(0), &resources);
    let dispatch = |pipeline| {
        error_of(&bench, || {
            bench.submit(|encoder| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, &group, &[]);
                pass.dispatch_workgroups(1, 1, 1);
            });
        })
    };
    assert_eq!(dispatch(&read_write), None);
    assert!(dispatch(&write_only).is_some_and(|error| error.contains("not compatible")));
}

fn a_texture_has_one_access_in_a_dispatch() {
    let bench = Bench::on(TestGpu::reference());
    let run = |second_access: &str, views: [&wgpu::TextureView; 2]| {
        let module = bench.with_data(&format!(
            "alias Image = texture_storage_2d<rgba8uint, read_write>;
            @group(0) @binding(1) var first: Image;
            @group(0) @binding(2) var second: texture_storage_2d<rgba8uint, {second_access}>;
            @compute @workgroup_size(1) fn main() {{ textureStore(second, vec2(1, 0), textureLoad(first, vec2(0)) + data[0]); }}"
        ));
        let pipeline = bench.pipeline(&module, None, &[]);
        error_of(&bench, || {
            drop(bench.dispatch(&pipeline, [1; 3], &[0u32], &views.map(BindingResource::TextureView)))
        })
    };
    let [one, other] = [image(&bench), image(&bench)];
    assert_eq!(run("write", [&one, &other]), None);
    assert_eq!(run("read_write", [&one, &one]), None);
    assert!(run("write", [&one, &one]).is_some_and(|error| error.contains("conflicting usages")));
}

/// naga folds a shader's constants again when it has overrides.
fn a_texel_is_no_constant() {
    let bench = Bench::on(TestGpu::reference());
    let module = bench.with_data(
        "override scale = 12u;
        @group(0) @binding(1) var image: texture_storage_2d<rgba8uint, read_write>;
        @compute @workgroup_size(1) fn main() { data[0] = scale / textureLoad(image, vec2(0)).a; }",
    );
    let pipeline = bench.pipeline(&module, None, &[]);
    assert_eq!(
        bench.dispatch(&pipeline, [1; 3], &[0u32], &[BindingResource::TextureView(&image(&bench))]),
        [3]
    );
}
