//! Seeded random pipeline states: the interpreter equals the plain evaluator, and where WebGPU fixes every bit both
//! equal the driver.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use wgpu::{
    BlendFactor, BlendOperation, CompareFunction, PrimitiveTopology, StencilOperation, TextureFormat,
};

use crate::support::{Bench, Drawing, FAST, PLAIN, Target, alone, for_all, on_driver};

/// Wider than a tile.
const SIZE: [u32; 2] = [128, 64];
/// Corners lie on a grid that every device holds exactly. A primitive's depth and colour come from its first one.
const SHADER: &str = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) shade: f32, @location(1) across: vec2f }
    struct Fragment { @location(0) color: vec4f, @builtin(frag_depth) depth: f32 }
    @vertex fn vertex(@location(0) corner: vec4f) -> Out {
        let w = select(1 + corner.z, 1, IS_EXACT);
        return Out(vec4(corner.xy * w, corner.w * w, w), corner.z, corner.xy);
    }
    @fragment fn fragment(in: Out, @builtin(front_facing) is_front: bool) -> Fragment {
        let level = vec4(in.shade * 32, f32(is_front) * 40, 12, 100 - in.shade * 64) / 255;
        let smooth_color = vec4(sin(9 * in.across), fwidth(in.across.x) * 40, in.at.z);
        if !IS_EXACT && fract(in.across.y * 3) < 0.2 { discard; }
        return Fragment(select(smooth_color, level, IS_EXACT), select(in.at.z, in.shade, IS_EXACT));
    }";

#[derive(Clone, Debug)]
struct Step {
    primitive: wgpu::PrimitiveState,
    depth: (CompareFunction, bool),
    stencil: (wgpu::StencilState, u32),
    target: wgpu::ColorTargetState,
    mask: u64,
    viewport: [u32; 2],
    scissor: [u32; 2],
    corners: Vec<[f32; 4]>,
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = alone![the_interpreter_equals_the_plain_evaluator];
    trials.push(on_driver(
        "random_states::where_every_bit_is_fixed_both_equal_it",
        Default::default(),
        |driver| {
            for_all(25, passes(true), |pass| {
                prop_assume!(pass.0 == 1 || !crate::raster::scissors_samples_wrong(driver));
                let wanted = results(driver, &pass, true);
                prop_assert!(results(&FAST, &pass, true) == wanted && results(&PLAIN, &pass, true) == wanted);
                Ok(())
            });
        },
    ));
    trials
}

fn the_interpreter_equals_the_plain_evaluator() {
    for_all(40, passes(false), |pass| {
        prop_assert!(results(&FAST, &pass, false) == results(&PLAIN, &pass, false));
        Ok(())
    });
}

fn comparisons() -> impl Strategy<Value = CompareFunction> {
    let all = Vec::from_iter(crate::output::comparisons().into_iter().map(|(function, _)| function));
    prop_oneof![Just(CompareFunction::Always), select(all)]
}

fn faces() -> impl Strategy<Value = wgpu::StencilFaceState> {
    use StencilOperation::*;
    let operation =
        select(&[Keep, Zero, Replace, Invert, IncrementClamp, DecrementClamp, IncrementWrap, DecrementWrap]);
    (comparisons(), proptest::array::uniform3(operation)).prop_map(
        |(compare, [fail_op, depth_fail_op, pass_op])| wgpu::StencilFaceState {
            compare,
            fail_op,
            depth_fail_op,
            pass_op,
        },
    )
}

fn targets(is_exact: bool) -> impl Strategy<Value = wgpu::ColorTargetState> {
    use {BlendFactor::*, BlendOperation::*};
    let factors = select(if is_exact {
        vec![One, Zero]
    } else {
        vec![One, SrcAlpha, OneMinusSrcAlpha, Dst, OneMinusSrc]
    });
    // A sum could stop at 255, which four samples would not resolve exactly.
    let operations =
        select(if is_exact { vec![Subtract, ReverseSubtract, Min, Max] } else { vec![Add, Subtract, Max] });
    let component =
        (operations, factors.clone(), factors).prop_map(
            |(operation, src_factor, dst_factor)| match operation {
                Min | Max => wgpu::BlendComponent { operation, src_factor: One, dst_factor: One },
                _ => wgpu::BlendComponent { operation, src_factor, dst_factor },
            },
        );
    let blend = proptest::option::of(
        (component.clone(), component).prop_map(|(color, alpha)| wgpu::BlendState { color, alpha }),
    );
    let mask = prop_oneof![Just(15), 0..16u32].prop_map(wgpu::ColorWrites::from_bits_truncate);
    (blend, mask).prop_map(|(blend, write_mask)| wgpu::ColorTargetState {
        format: TextureFormat::Rgba8Unorm,
        blend,
        write_mask,
    })
}

/// The number of samples, and the draws.
fn passes(is_exact: bool) -> impl Strategy<Value = (u32, Vec<Step>)> {
    use PrimitiveTopology::*;
    let topologies = if is_exact {
        vec![TriangleList, TriangleStrip]
    } else {
        vec![TriangleList, TriangleStrip, LineList, LineStrip, PointList]
    };
    let culling = (
        select(&[wgpu::FrontFace::Ccw, wgpu::FrontFace::Cw]),
        select(&[None, Some(wgpu::Face::Back), Some(wgpu::Face::Front)]),
    );
    let primitive = (select(topologies), culling).prop_map(|(topology, (front_face, cull_mode))| {
        wgpu::PrimitiveState { topology, front_face, cull_mode, ..Default::default() }
    });
    let stencil = (faces(), faces(), select(&[0xff, 1, 6]), select(&[0xff, 3, 0xf0])).prop_map(
        |(front, back, read_mask, write_mask)| wgpu::StencilState { front, back, read_mask, write_mask },
    );
    // Clipping makes new corners, which are off the grid.
    let (reach, depths) = if is_exact { (64, 0..=8) } else { (120, -2..=10) };
    let corner = (-reach..=reach, -reach..=reach, 0..=8, depths).prop_map(
        |(x, y, shade, depth): (i32, i32, i32, i32)| {
            [x as f32 / 64.0, y as f32 / 64.0, shade as f32 / 8.0, depth as f32 / 8.0]
        },
    );
    let places = ([0..=32u32, 0..=32], [0..40u32, 0..20]);
    let step =
        (
            primitive,
            (comparisons(), any::<bool>()),
            (stencil, 0..4u32),
            targets(is_exact),
            select(&[!0, 5, 14]),
            places,
            vec(corner, 3..10),
        )
            .prop_map(|(primitive, depth, stencil, target, mask, (viewport, scissor), corners)| {
                Step { primitive, depth, stencil, target, mask, viewport, scissor, corners }
            });
    (select(&[1, 4]), vec(step, 1..4))
}

/// The colours, and with one sample the stencil too.
fn results(bench: &Bench, (count, steps): &(u32, Vec<Step>), is_exact: bool) -> Vec<u8> {
    let attributes = &wgpu::vertex_attr_array![0 => Float32x4];
    let buffers =
        &[Some(wgpu::VertexBufferLayout { array_stride: 16, step_mode: Default::default(), attributes })];
    let drawing = |step: &Step| Drawing {
        buffers,
        primitive: step.primitive,
        depth_stencil: Some(wgpu::DepthStencilState {
            format: TextureFormat::Depth24PlusStencil8,
            depth_compare: Some(step.depth.0),
            depth_write_enabled: Some(step.depth.1),
            stencil: step.stencil.0.clone(),
            bias: Default::default(),
        }),
        multisample: wgpu::MultisampleState {
            count: *count,
            mask: if *count == 1 { !0 } else { step.mask },
            ..Default::default()
        },
        ..Drawing::to(step.target.clone())
    };
    let pipelines = Vec::from_iter(
        steps
            .iter()
            .map(|step| drawing(step).build(bench, &format!("const IS_EXACT = {is_exact}; {SHADER}"))),
    );
    let target = Target::new(bench, &drawing(&steps[0]), SIZE);
    target.pass(&pipelines[0], |pass| {
        for (Step { viewport: [left, top], scissor: [x, y], stencil, corners, .. }, pipeline) in
            steps.iter().zip(&pipelines)
        {
            pass.set_pipeline(pipeline);
            pass.set_viewport(*left as f32, *top as f32, 96.0, 32.0, 0.0, 1.0);
            pass.set_scissor_rect(*x, *y, SIZE[0] - 40, SIZE[1] - 20);
            pass.set_stencil_reference(stencil.1);
            pass.set_vertex_buffer(0, bench.buffer(corners).slice(..));
            pass.draw(0..corners.len() as u32, 0..1);
        }
    });
    let stencil = if *count == 1 { target.read_aspect(wgpu::TextureAspect::StencilOnly) } else { Vec::new() };
    [target.read(0), stencil].concat()
}
