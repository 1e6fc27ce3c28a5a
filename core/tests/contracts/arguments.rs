//! Each check takes the last good value, and refuses the first bad one.

use viewproof_core::canvas::{Canvas, Item, Light, LightSource};
use viewproof_core::engine::{Engine, ViewSettings};
use viewproof_core::glam::{DVec2, DVec3};
use viewproof_core::model::{
    Channel, Clip, Interpolation, Lighting, Material, Mesh, Model, Node, Property, Sampler, Texture,
};
use viewproof_core::output::Pixels;
use viewproof_core::shaders::{Grade, ShaderPack};
use viewproof_core::xr::{Mirror, SimulatedHeadset};
use viewproof_core::{Outline, Pose, Projection, Rect, Size, SunShadows};

use crate::idle::add_view;

const NAN: f64 = f64::NAN;

#[track_caller]
fn takes<T: std::fmt::Debug + Copy, R, E>(good: &[T], bad: &[T], mut check: impl FnMut(T) -> Result<R, E>) {
    for (values, is_good) in [(good, true), (bad, false)] {
        for value in values {
            assert_eq!(check(*value).is_ok(), is_good, "{value:?}");
        }
    }
}

fn size(width: u32, height: u32) -> Size {
    Size::new(width, height).unwrap()
}

#[test]
fn sizes_and_pixels() {
    takes(&[[8192, 0]], &[[1, 8193]], |[width, height]| Size::new(width, height));
    takes(&[[3, 5]], &[[4, 5], [3, 6], [u32::MAX, 0]], |[x, y]| {
        Rect { x, y, size: size(2, 3) }.fits(size(5, 8)).then_some(()).ok_or(())
    });
    takes(&[60], &[59, 61], |length| Pixels::new(&[0; 99][..length], size(3, 5)));
    takes(&[[60, 12], [76, 16]], &[[75, 16], [99, 11]], |[length, stride]| {
        Pixels::with_stride(&[0; 99][..length], size(3, 5), stride)
    });
    takes(&[1], &[0], |height| Pixels::with_stride(&[0; 99], size(3, height), 12));
    takes(
        &[[3, 5, 60], [8192, 1, 32768]],
        &[[3, 5, 64], [0, 5, 0], [1, 8193, 32772]],
        |[width, height, length]| Texture::new(width, height, &vec![0; length as usize], Sampler::default()),
    );
}

#[test]
fn lenses_and_lights() {
    takes(
        &[[179.0, 0.1, f64::INFINITY]],
        &[[180.0, 1.0, 2.0], [0.0, 1.0, 2.0], [60.0, 0.0, 2.0], [60.0, 2.0, 2.0]],
        |[fov, near, far]| Projection::perspective(fov, near, far),
    );
    takes(
        &[[1.0, -1.0, 0.0]],
        &[[0.0, 1.0, 2.0], [f64::INFINITY, 1.0, 2.0], [1.0, 2.0, 2.0], [1.0, f64::MIN, f64::MAX]],
        |[height, near, far]| Projection::orthographic(height, near, far),
    );
    takes(&[0.5], &[0.0, f64::INFINITY], |factor| Projection::default().zoomed(factor));
    takes(&[-3.0], &[NAN], |shift| Projection::default().shifted([shift, 0.0]));
    takes(
        &[[0.0, 0.0], [f32::MAX, 0.0], [1e30, 1e30]],
        &[[-0.1, 1.0], [1.0, -0.1], [f32::MAX; 2]],
        |[ambient, diffuse]| Lighting::new(DVec3::Y, ambient, diffuse),
    );
    takes(
        &[(1e6, 4, 16), (0.1, 1, 4096)],
        &[(0.0, 1, 16), (2e6, 1, 16), (1.0, 0, 16), (1.0, 1, 15)],
        |(distance, cascades, side)| SunShadows::new(DVec3::Y, distance, cascades, side),
    );
    takes(&[(4096, 0.0)], &[(4097, 0.0), (8, -0.1)], |(width, apart)| {
        SimulatedHeadset::new(&mut Engine::new(), size(width, 8), apart, Mirror::Left)
    });
}

#[test]
fn meshes_and_models() {
    let triangle = || Mesh::builder([[0.0; 3]; 3]);
    takes(&[&[0, 1, 2][..]], &[&[], &[0, 1], &[0, 1, 3]], |indices| triangle().indices(indices).build());
    takes(&[[3, 0], [3, 3]], &[[2, 0], [3, 2]], |[moves, turns]| {
        triangle().morph_target(vec![[0.0; 3]; moves], vec![[0.0; 3]; turns]).build()
    });
    takes(&[(3, 0.0)], &[(2, 1.0), (3, -1.0), (3, f32::MAX)], |(count, weight)| {
        triangle().influences(vec![[(0, weight); 4]; count]).build()
    });
    takes(&[0.0], &[-0.1, f32::INFINITY], |red| {
        Model::from_mesh(triangle().build().unwrap(), Material::colored([red; 4]))
    });
    let keys = |times: &[f32], count| {
        Channel::new(0, Property::Scale, Interpolation::CubicSpline, times.to_vec(), vec![0.0; count])
    };
    takes(&[(&[0.0, 1.0][..], 18)], &[(&[0.0, 1.0], 6), (&[1.0, 0.0], 18), (&[], 0)], |(times, count)| {
        keys(times, count)
    });
    takes(
        &[[0, 1, 0, 1]],
        &[[1, 1, 0, 1], [0, 2, 0, 1], [0, 1, 1, 1], [0, 1, 0, 2]],
        |[parent, joint, used, moved]| {
            let mesh =
                triangle().influences([[(used as u16, 1.0), (9, 0.0), (9, 0.0), (9, 0.0)]; 3]).build()?;
            let mut node = Node::drawing([(mesh.into(), Material::default())]);
            node.parent = Some(parent);
            node.joints = vec![(joint, Default::default())];
            let channel = Channel::new(moved, Property::Weights, Interpolation::Step, vec![0.0], vec![0.0])?;
            Model::new(vec![Node::default(), node], vec![Clip::new("", vec![channel])])
        },
    );
    takes(&[[1.0, 1.0]], &[[NAN, 1.0], [1.0, NAN]], |[scale, weight]| {
        let mut node = Node::default();
        node.scale.x = scale;
        node.weights = vec![weight];
        Model::new(vec![node], Vec::new())
    });
}

#[test]
fn what_a_view_is_given() {
    let mut engine = Engine::new();
    let view = add_view(&mut engine, "view", Pose::default());
    let target = engine.add_target(size(65, 32));
    let mut set = |change: &dyn Fn(&mut ViewSettings)| engine.configure(view, change);
    takes(&[[9.0, 1.0], [0.0, 0.0]], &[[-0.1, 1.0], [f32::INFINITY, 1.0], [0.0, 1.1]], |[red, alpha]| {
        set(&|view| view.background = [red, 0.0, 0.0, alpha])
    });
    takes(&[1.0], &[1.1], |red| set(&|view| view.fog_color = Some([red; 3])));
    takes(&[1], &[0], |frames| set(&|view| view.jitter_period = frames));
    takes(&[1.0], &[1.1], |shutter| set(&|view| view.motion_blur = Some(shutter)));
    takes(&[-1.0], &[NAN], |x| set(&|view| view.pick = Some([x, 0.0])));
    takes(&[1], &[2], |x| set(&|view| view.shared_target = Some((target, [x, 0]))));
    takes(&[(0.0, 1.0)], &[(NAN, 1.0), (0.0, 1.1)], |(x, red)| {
        engine.set_outlines(view, vec![Outline::through(&[DVec3::splat(x); 2], [red; 3])])
    });
    takes(&[-100.0], &[100.5], |saturation| {
        let mut pack = ShaderPack::default();
        let mut grade = Grade::default();
        grade.saturation = saturation;
        pack.grade = Some(grade);
        engine.set_shader_pack(view, pack)
    });
    let mut draw = |fill: &dyn Fn(&mut Canvas)| {
        let mut canvas = Canvas::new("canvas", 0);
        fill(&mut canvas);
        engine.set_canvases(view, [canvas])
    };
    let light = |radius| Light::new(LightSource::Point(DVec2::ZERO, radius), [1.0; 3], 0..=0);
    takes(&[(1e6, 1000.0)], &[(-2e6, 1.0), (1.0, 1001.0)], |(x, red)| {
        draw(&|canvas| canvas.items = vec![Item::rectangle([x, 0.0], [1.0; 2], [red; 4])])
    });
    takes(&[(16, 1e-3)], &[(17, 1.0), (1, 9e-4)], |(count, radius)| {
        draw(&|canvas| canvas.lights = vec![light(radius); count])
    });
    takes(&[2, 2048], &[1, 2049], |count| draw(&|canvas| canvas.occluders = vec![vec![DVec2::ZERO; count]]));
}
