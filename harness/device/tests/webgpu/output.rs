//! Each blend factor and operation, stencil operation and depth test.

use wgpu::{
    BlendComponent, BlendFactor, BlendOperation, CompareFunction, StencilOperation, TextureAspect,
    TextureFormat,
};

use crate::support::{Bench, COVER, Drawing, Target, everywhere, on_each, table};

/// The source is (0.5, 0.25), the second source (0.125, 0.375), the target (0.25, 0.875) and the constant
/// (0.75, 0.625), in colour and alpha. Each row is the factor for those two.
fn factors() -> Vec<(BlendFactor, [f64; 2])> {
    table![BlendFactor:
        Zero => [0.0, 0.0],
        One => [1.0, 1.0],
        Src => [0.5, 0.25],
        OneMinusSrc => [0.5, 0.75],
        SrcAlpha => [0.25, 0.25],
        OneMinusSrcAlpha => [0.75, 0.75],
        Dst => [0.25, 0.875],
        OneMinusDst => [0.75, 0.125],
        DstAlpha => [0.875, 0.875],
        OneMinusDstAlpha => [0.125, 0.125],
        SrcAlphaSaturated => [0.125, 1.0],
        Constant => [0.75, 0.625],
        OneMinusConstant => [0.25, 0.375],
        Src1 => [0.125, 0.375],
        OneMinusSrc1 => [0.875, 0.625],
        Src1Alpha => [0.375, 0.375],
        OneMinusSrc1Alpha => [0.625, 0.625],
    ]
    .into()
}

fn uses_second_source(factor: BlendFactor) -> bool {
    use BlendFactor::*;
    matches!(factor, Src1 | OneMinusSrc1 | Src1Alpha | OneMinusSrc1Alpha)
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = everywhere![each_target_has_its_own_mask, frag_depth_and_discard_come_before_the_tests];
    let plain = wgpu::Features::empty();
    for (factor, [color, alpha]) in factors() {
        let needs = if uses_second_source(factor) { wgpu::Features::DUAL_SOURCE_BLENDING } else { plain };
        let blend = BlendComponent {
            src_factor: factor,
            dst_factor: BlendFactor::One,
            operation: BlendOperation::Add,
        };
        let wanted = [0.5 * color + 0.25, 0.25 * alpha + 0.875];
        trials.extend(on_each(&format!("output::factor::{factor:?}"), needs, move |bench| {
            blends(bench, blend, wanted)
        }));
    }
    let operations = table![BlendOperation:
        Add => [0.75, 1.125], Subtract => [0.25, -0.625], ReverseSubtract => [-0.25, 0.625], Min => [0.25, 0.25], Max => [0.5, 0.875],
    ];
    for (operation, wanted) in operations {
        let blend = BlendComponent { src_factor: BlendFactor::One, dst_factor: BlendFactor::One, operation };
        trials.extend(on_each(&format!("output::blend::{operation:?}"), plain, move |bench| {
            blends(bench, blend, wanted)
        }));
    }
    // After 0, 5 and 255, with a reference of 9.
    let operations = table![StencilOperation:
        Keep => [0, 5, 255], Zero => [0, 0, 0], Replace => [9, 9, 9], Invert => [255, 250, 0],
        IncrementClamp => [1, 6, 255], DecrementClamp => [0, 4, 254], IncrementWrap => [1, 6, 0], DecrementWrap => [255, 4, 254],
    ];
    for (operation, wanted) in operations {
        trials.extend(on_each(&format!("output::stencil::{operation:?}"), plain, move |bench| {
            stencils(bench, operation, wanted)
        }));
    }
    for (function, wanted) in comparisons() {
        trials.extend(on_each(&format!("output::depth::{function:?}"), plain, move |bench| {
            compares(bench, function, wanted)
        }));
    }
    trials
}

/// Whether a new value passes that is less than, equal to and greater than the stored one.
pub fn comparisons() -> Vec<(CompareFunction, [u8; 3])> {
    table![CompareFunction:
        Never => [0, 0, 0], Less => [1, 0, 0], Equal => [0, 1, 0], LessEqual => [1, 1, 0],
        Greater => [0, 0, 1], NotEqual => [1, 0, 1], GreaterEqual => [0, 1, 1], Always => [1, 1, 1],
    ]
    .into()
}

fn blends(bench: &Bench, blend: BlendComponent, wanted: [f64; 2]) {
    let source = "vec4f(vec3(0.5), 0.25)";
    let text = if uses_second_source(blend.src_factor) {
        format!(
            "enable dual_source_blending; {COVER}
            struct Out {{ @location(0) @blend_src(0) first: vec4f, @location(0) @blend_src(1) second: vec4f }}
            @fragment fn main() -> Out {{ return Out({source}, vec4f(vec3(0.125), 0.375)); }}"
        )
    } else {
        format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return {source}; }}")
    };
    let blend = Some(wgpu::BlendState { color: blend, alpha: blend });
    let drawing = Drawing::to(wgpu::ColorTargetState { blend, ..TextureFormat::Rgba16Float.into() });
    let (grey, mut target) =
        (|value, a| wgpu::Color { r: value, g: value, b: value, a }, Target::new(bench, &drawing, [1, 1]));
    target.clear = grey(0.25, 0.875);
    target.pass(&drawing.build(bench, &text), |pass| {
        pass.set_blend_constant(grey(0.75, 0.625));
        pass.draw(0..3, 0..1);
    });
    let view = target.colors[0].0.create_view(&Default::default());
    let found = bench.evaluate(
        "textureLoad(texels, vec2(0), 0).gaaa",
        &[("texels: texture_2d<f32>", wgpu::BindingResource::TextureView(&view))],
    );
    bench.assert_near(bytemuck::cast_slice(&found), &wanted, 1e-3);
}

fn tested(format: TextureFormat, compare: CompareFunction, face: wgpu::StencilFaceState) -> Drawing<'static> {
    let stencil = wgpu::StencilState { front: face, back: face, read_mask: 0xff, write_mask: 0xff };
    let state = wgpu::DepthStencilState {
        format,
        depth_write_enabled: Some(true),
        depth_compare: Some(compare),
        stencil,
        bias: Default::default(),
    };
    Drawing { depth_stencil: Some(state), ..Drawing::to(TextureFormat::R8Uint) }
}

fn ones() -> String {
    format!("{COVER} @fragment fn main() -> @location(0) u32 {{ return 1; }}")
}

/// As the operation on a pass, on a failed depth test and on a failed stencil test.
fn stencils(bench: &Bench, operation: StencilOperation, wanted: [u8; 3]) {
    use CompareFunction::{Always, Never};
    let keep = wgpu::StencilFaceState::IGNORE;
    for (depth, face) in [
        (Always, wgpu::StencilFaceState { pass_op: operation, ..keep }),
        (Never, wgpu::StencilFaceState { depth_fail_op: operation, ..keep }),
        (Always, wgpu::StencilFaceState { fail_op: operation, compare: Never, ..keep }),
    ] {
        let drawing = tested(TextureFormat::Depth24PlusStencil8, depth, face);
        let (pipeline, mut target) = (drawing.build(bench, &ones()), Target::new(bench, &drawing, [1, 1]));
        let after = [0, 5, 255].map(|before| {
            target.clear_stencil = before;
            target.pass(&pipeline, |pass| {
                pass.set_stencil_reference(9);
                pass.draw(0..3, 0..1);
            });
            target.read_aspect::<u8>(TextureAspect::StencilOnly)[0]
        });
        assert_eq!(after, wanted, "{face:?}");
    }
}

/// In the depth test, and in the stencil test.
fn compares(bench: &Bench, compare: CompareFunction, wanted: [u8; 3]) {
    let keep = wgpu::StencilFaceState::IGNORE;
    let in_stencil = tested(
        TextureFormat::Depth24PlusStencil8,
        CompareFunction::Always,
        wgpu::StencilFaceState { compare, ..keep },
    );
    for drawing in [tested(TextureFormat::Depth32Float, compare, keep), in_stencil] {
        let (pipeline, mut target) = (drawing.build(bench, &ones()), Target::new(bench, &drawing, [1, 1]));
        let passed = [3, 2, 1].map(|quarters| {
            (target.clear_depth, target.clear_stencil) = (quarters as f32 / 4.0, quarters);
            target.pass(&pipeline, |pass| {
                pass.set_stencil_reference(2);
                pass.draw(0..3, 0..1);
            });
            target.read::<u8>(0)[0]
        });
        assert_eq!(passed, wanted);
    }
}

fn each_target_has_its_own_mask(bench: &Bench) {
    let masked = |write_mask| Some(wgpu::ColorTargetState { write_mask, ..TextureFormat::Bgra8Unorm.into() });
    let drawing = Drawing {
        targets: vec![
            masked(wgpu::ColorWrites::RED),
            masked(wgpu::ColorWrites::GREEN | wgpu::ColorWrites::ALPHA),
        ],
        ..Drawing::default()
    };
    let text = "struct Out { @location(0) first: vec4f, @location(1) second: vec4f }
        @fragment fn main() -> Out { return Out(vec4f(1), vec4f(0.2)); }";
    let target = Target::new(bench, &drawing, [1, 1]);
    target.pass(&drawing.build(bench, &format!("{COVER}{text}")), |pass| pass.draw(0..3, 0..1));
    assert_eq!([target.read::<u8>(0), target.read(1)], [[0, 0, 255, 0], [0, 51, 0, 51]]);
}

fn frag_depth_and_discard_come_before_the_tests(bench: &Bench) {
    let text = "struct Out { @location(0) one: u32, @builtin(frag_depth) depth: f32 }
        @fragment fn main(@builtin(position) at: vec4f) -> Out { if at.x < 1 { discard; } return Out(1, floor(at.x) / 8); }";
    let drawing = tested(TextureFormat::Depth32Float, CompareFunction::Less, wgpu::StencilFaceState::IGNORE);
    let mut target = Target::new(bench, &drawing, [4, 1]);
    target.clear_depth = 0.3;
    target.pass(&drawing.build(bench, &format!("{COVER}{text}")), |pass| pass.draw(0..3, 0..1));
    assert_eq!(target.read::<u8>(0), [0, 1, 1, 0]);
    assert_eq!(target.read_aspect::<f32>(TextureAspect::DepthOnly), [0.3, 0.125, 0.25, 0.3]);
}
