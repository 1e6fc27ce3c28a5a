//! What both rasterizers must do, over random scenes.

use std::num::NonZeroUsize;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use viewproof_core::backend::{Backend, Surface};
use viewproof_core::glam::{DAffine3, DVec3, Vec3};
use viewproof_core::model::{Filter, Layer, Material, Mesh, Model, Paint, Sampler, Texture, Topology, Wrap};
use viewproof_core::output::Picture;
use viewproof_core::plan::Transparency;
use viewproof_core::{Pose, Projection, Size, Still};
use viewproof_reference::verdict::{Evidence, Profile};
use viewproof_reference::{Rasterizer, Reference};

fn draw(reference: &mut Reference, still: &Still) -> (Picture, Vec<Surface>) {
    let plan = still.plan().unwrap();
    reference.submit(&plan.plan).unwrap();
    let mut read = |image| reference.read_image(image).unwrap();
    (read(plan.color).into_picture().unwrap(), read(plan.surfaces).into_surfaces().unwrap())
}

fn textures() -> impl Strategy<Value = Arc<Texture>> {
    let wrap = prop::sample::select(vec![Wrap::Repeat, Wrap::Mirror, Wrap::Clamp]);
    let filter = || prop::sample::select(vec![Filter::Linear, Filter::Nearest]);
    let parts = (
        1..12u32,
        1..12u32,
        prop::array::uniform2(wrap),
        filter(),
        filter(),
        prop::option::of(filter()),
        any::<u8>(),
    );
    parts.prop_map(|(width, height, wrap, magnify, minify, mip, salt)| {
        let mut sampler = Sampler::default();
        (sampler.wrap, sampler.magnify, sampler.minify, sampler.mip) = (wrap, magnify, minify, mip);
        let bytes: Vec<u8> =
            (0..4 * width * height).map(|index| (index * index * 37 + u32::from(salt)) as u8).collect();
        Arc::new(Texture::new(width, height, &bytes, sampler).unwrap())
    })
}

fn models() -> impl Strategy<Value = Model> {
    // Whole numbers give ties and edges through pixel centres, and large ones need every clipping plane.
    let coordinate =
        prop_oneof![12 => -3.0..3.0f32, 4 => (-3..3).prop_map(|whole| whole as f32), 1 => -900.0..900.0f32];
    let vertices =
        prop::collection::vec((prop::array::uniform3(coordinate), prop::array::uniform4(0.0..1.0f32)), 3..14);
    let layer = prop::sample::select(vec![Layer::Diffuse, Layer::Diffuse, Layer::Alpha, Layer::Fluid]);
    let topology = prop::sample::select(
        [vec![Topology::Triangles; 6], vec![Topology::Lines, Topology::Points]].concat(),
    );
    let paints = prop::array::uniform2(prop::option::weighted(0.4, textures()));
    (vertices, prop::collection::vec(0..42u32, 36), layer, topology, paints, any::<[bool; 5]>()).prop_map(
        |(
            vertices,
            indices,
            layer,
            topology,
            [base_color, emissive],
            [smooth, colored, unlit, double_sided, masked],
        )| {
            let (positions, extras): (Vec<_>, Vec<_>) = vertices.into_iter().unzip();
            let indices: Vec<u32> = indices.iter().map(|index| index % positions.len() as u32).collect();
            let uvs: Vec<_> =
                extras.iter().map(|extra| [9.0 * extra[0] - 4.0, 3.0 * extra[1] - 1.0]).collect();
            let mut mesh = Mesh::builder(positions.clone()).indices(indices).topology(topology).uvs(uvs);
            mesh = if smooth { mesh.normals(positions) } else { mesh };
            mesh = if colored { mesh.colors(extras) } else { mesh };
            let mut material = Material::colored([0.9, 0.7, 0.8, 0.7]).in_layer(layer);
            (material.paint, material.emissive_texture, material.emissive) =
                (base_color.map(Paint::Texture), emissive, [0.1, 0.0, 0.05]);
            (material.unlit, material.double_sided, material.alpha_cutoff) =
                (unlit, double_sided, masked.then_some(0.3));
            Model::from_mesh(mesh.build().unwrap(), material).unwrap()
        },
    )
}

fn stills() -> impl Strategy<Value = Still> {
    (1..150u32, 1..80u32, prop::collection::vec((models(), any::<bool>()), 1..5), any::<[bool; 2]>())
        .prop_map(|(width, height, models, [parallel, sorted])| {
            let lens = if parallel {
                Projection::orthographic(8.0, 2.0, 7.0)
            } else {
                Projection::perspective(70.0, 0.1, 60.0)
            };
            let still =
                Still::new(Size::new(width, height).unwrap(), Pose::at([0.0, 0.0, 4.0]), lens.unwrap())
                    .background([0.1, 0.2, 0.3])
                    .transparency(if sorted { Transparency::Sorted } else { Transparency::Layers });
            let mirror =
                |mirrored| DAffine3::from_scale(DVec3::new(if mirrored { -1.0 } else { 1.0 }, 1.0, 1.0));
            models
                .iter()
                .fold(still, |still, (model, mirrored)| still.model("model", model, mirror(*mirrored)))
        })
}

/// A ball of `rings` × `2 × rings` quads, each corner at its own distance, so every ray from the middle meets it once.
fn lumpy_ball(rings: u32, radii: &[f32]) -> Mesh {
    let at = |ring: u32, step: u32| {
        let step = if ring.is_multiple_of(rings) { 0 } else { step % (2 * rings) };
        let [down, around] = [ring, step].map(|part| std::f32::consts::PI * part as f32 / rings as f32);
        let direction = Vec3::new(down.sin() * around.cos(), down.cos(), down.sin() * around.sin());
        (direction * radii[(ring * 7 + step) as usize % radii.len()]).to_array()
    };
    let quad = |(ring, step)| {
        [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)].map(|(down, on)| at(ring + down, step + on))
    };
    let quads = (0..rings).flat_map(|ring| (0..2 * rings).map(move |step| (ring, step)));
    Mesh::builder(quads.flat_map(quad).collect::<Vec<_>>()).build().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_tuned_one_gives_the_plain_one_s_bytes_at_every_level_and_thread_count(still in stills()) {
        let plain = draw(&mut Reference::new().with_rasterizer(Rasterizer::SCALAR), &still);
        for rasterizer in Rasterizer::tuned() {
            for threads in [1, 2, 5] {
                let mut tuned = Reference::new().with_rasterizer(rasterizer).with_threads(NonZeroUsize::new(threads).unwrap()).unwrap();
                prop_assert!(draw(&mut tuned, &still) == plain, "{:?} on {} threads differs", rasterizer, threads);
            }
        }
    }

    #[test]
    fn the_reference_passes_its_own_verdict(still in stills()) {
        let (mut reference, plan) = (Reference::new(), still.plan().unwrap().plan);
        let (picture, surfaces) = draw(&mut reference, &still);
        let (evidence, profile) = (Evidence::default().color(&picture).surfaces(&surfaces), Profile::for_adapter("llvmpipe", false));
        reference.judge(&plan, &plan.passes[0], &profile, &evidence).unwrap().assert_passed();
    }

    #[test]
    fn a_closed_mesh_covers_each_pixel_exactly_once_from_inside(
        rings in 3..40u32,
        radii in prop::collection::vec(2.0..3.0f32, 1..20),
        angles in prop::array::uniform3(prop_oneof![Just(0.0), -180.0..180.0]),
        fov in 20.0..160.0,
    ) {
        // Half-transparent white is 188 over black once, 0 never, and 225 twice.
        let material = Material::colored([1.0, 1.0, 1.0, 0.5]).in_layer(Layer::Alpha).unlit().double_sided();
        let pose = Pose { position: DVec3::ZERO, angles: angles.into() };
        let still = Still::new(Size::new(97, 65).unwrap(), pose, Projection::perspective(fov, 0.01, 10.0).unwrap())
            .transparency(Transparency::Sorted)
            .model("ball", &Model::from_mesh(lumpy_ball(rings, &radii), material).unwrap(), DAffine3::IDENTITY);
        for rasterizer in [Rasterizer::SCALAR, Rasterizer::tuned()[0]] {
            let (picture, _) = draw(&mut Reference::new().with_rasterizer(rasterizer), &still);
            prop_assert_eq!(picture.pixels().iter().position(|pixel| *pixel != [188, 188, 188, 255]), None);
        }
    }

    #[test]
    fn flat_coverage_agrees_with_tiny_skia_away_from_edges(corners in prop::array::uniform3(prop::array::uniform2(-60.0..160.0f32))) {
        let mesh = Mesh::builder(corners.map(|[x, y]| [x, -y, -1.0])).build().unwrap();
        let model = Model::from_mesh(mesh, Material::default().unlit().double_sided()).unwrap();
        let still = Still::new(Size::new(100, 100).unwrap(), Pose::at([50.0, -50.0, 0.0]), Projection::orthographic(100.0, 0.5, 2.0).unwrap());
        let (picture, _) = draw(&mut Reference::new(), &still.model("triangle", &model, DAffine3::IDENTITY));

        let (mut path, mut mask) = (tiny_skia::PathBuilder::new(), tiny_skia::Mask::new(100, 100).unwrap());
        path.move_to(corners[0][0], corners[0][1]);
        corners[1..].iter().for_each(|[x, y]| path.line_to(*x, *y));
        path.close();
        mask.fill_path(&path.finish().unwrap(), tiny_skia::FillRule::Winding, false, tiny_skia::Transform::identity());
        for (index, (pixel, covered)) in picture.pixels().iter().zip(mask.data()).enumerate() {
            let center = Vec3::new((index % 100) as f32 + 0.5, (index / 100) as f32 + 0.5, 0.0);
            let [a, b, c] = corners.map(|[x, y]| Vec3::new(x, y, 0.0));
            let away = [(a, b), (b, c), (c, a)].iter().all(|(from, to)| (*to - *from).normalize().cross(center - *from).length() > 0.25);
            prop_assert!(!away || pixel[0] == *covered, "at pixel {}", index);
        }
    }
}
