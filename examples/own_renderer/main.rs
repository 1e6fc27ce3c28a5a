//! Tests for a renderer that is not Viewproof's, with no tolerance and no stored picture.
//!
//! These would be ordinary `#[test]`s. The harness only lets them show as ignored where there is no adapter.

mod renderer;
mod world;

use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};
use viewproof::glam::DAffine3;
use viewproof::model::{Filter, Material, Mesh, Model, Paint, Sampler, Texture, Wrap};
use viewproof::output::{ChannelOrder, Origin, Pixels};
use viewproof::verdict::{Fragment, Interval};
use viewproof::{ClipSpace, DepthRange, Error, Judge, Size, Still, YAxis};

use self::renderer::{Frame, Renderer, World};

/// Tells Viewproof what the renderer was asked to draw.
fn still(world: &World) -> Result<Still, Error> {
    let clip_space = ClipSpace { depth: DepthRange::ZeroToOne, y: YAxis::Up };
    let camera = clip_space.matrices(world.view.to_cols_array(), world.projection.to_cols_array());
    let mut still = Still::from_matrices(Size::new(world.size[0], world.size[1])?, camera);
    let (side, texels) = &world.texture;
    let texture =
        Arc::new(Texture::new(*side, *side, texels, Sampler::new(Wrap::Clamp, Filter::Linear, None))?);
    for (name, object) in ["floor", "red ball", "green ball"].into_iter().zip(&world.objects) {
        let mesh = Mesh::builder(Vec::from_iter(object.vertices.iter().map(|v| [v[0], v[1], v[2]])))
            .normals(Vec::from_iter(object.vertices.iter().map(|v| [v[3], v[4], v[5]])))
            .uvs(Vec::from_iter(object.vertices.iter().map(|v| [v[6], v[7]])));
        let model = Model::from_mesh(
            mesh.build()?,
            Material::colored(object.color).painted(Paint::Texture(texture.clone())),
        )?;
        still = still.model(name, &model, DAffine3::from_mat4(object.matrix.as_dmat4()));
    }
    Ok(still)
}

fn drawn<'a>(shader: &str) -> Result<(Frame, Size, Judge<'a>), Failed> {
    let (renderer, world) = (Renderer::new().ok_or("no wgpu adapter was found")?, world::world());
    let still = still(&world)?;
    Ok((
        renderer.draw(&world, shader),
        still.size(),
        Judge::new(&still)?.on_adapter(&renderer.device.adapter_info()),
    ))
}

fn pixels(frame: &Frame, size: Size) -> Result<Pixels<'_>, Failed> {
    Ok(Pixels::with_stride(&frame.bgra, size, frame.stride_bytes)?.in_order(ChannelOrder::Bgra))
}

fn the_frame_is_right() -> Result<(), Failed> {
    let (frame, size, mut judge) = drawn("sun")?;
    let verdict = judge.image(pixels(&frame, size)?)?;
    verdict.assert_passed();
    println!(
        "{:.3} of drawn pixels are tight",
        verdict.tight_drawn_pixels() as f64 / verdict.drawn_pixels() as f64
    );
    Ok(())
}

fn a_normal_that_is_not_normalized_is_caught() -> Result<(), Failed> {
    let (frame, size, mut judge) = drawn("sun_unnormalized")?;
    let verdict = judge.image(pixels(&frame, size)?)?;
    assert!(!verdict.passed() && verdict.to_string().contains("ball\", triangle"), "{verdict}");
    Ok(())
}

fn ids_and_depth_can_be_judged_whatever_the_shading() -> Result<(), Failed> {
    let (frame, _, mut judge) = drawn("sky")?;
    judge.ids(&frame.ids, Origin::TopLeft)?.assert_passed();
    judge.depth(&frame.depths, DepthRange::ZeroToOne, Origin::TopLeft)?.assert_passed();
    assert!(!judge.ids(&frame.ids, Origin::BottomLeft)?.passed());
    let nearer: Vec<f32> = frame.depths.iter().map(|depth| depth * depth).collect();
    assert!(!judge.depth(&nearer, DepthRange::ZeroToOne, Origin::TopLeft)?.passed());
    Ok(())
}

fn other_shading_is_judged_by_a_rust_function() -> Result<(), Failed> {
    let sky = |fragment: &Fragment<'_>| -> [Interval; 4] {
        let light = |c: usize| fragment.normal[1] * [0.3, 0.35, 0.4][c] + [0.5, 0.55, 0.6][c];
        let [r, g, b] = [0, 1, 2].map(|c| fragment.texture[c] * fragment.material_color[c] * light(c));
        [r, g, b, 1.0.into()]
    };
    let (frame, size, mut judge) = drawn("sky")?;
    assert!(!judge.image(pixels(&frame, size)?)?.passed());
    judge.shaded_by(&sky).image(pixels(&frame, size)?)?.assert_passed();
    Ok(())
}

fn main() -> std::process::ExitCode {
    let required =
        std::env::var("VIEWPROOF_REQUIRE_GPU").is_ok_and(|value| !["", "0", "false"].contains(&&*value));
    let skipped = !required && Renderer::new().is_none();
    let trials = [
        Trial::test("the_frame_is_right", the_frame_is_right),
        Trial::test("a_normal_that_is_not_normalized_is_caught", a_normal_that_is_not_normalized_is_caught),
        Trial::test(
            "ids_and_depth_can_be_judged_whatever_the_shading",
            ids_and_depth_can_be_judged_whatever_the_shading,
        ),
        Trial::test("other_shading_is_judged_by_a_rust_function", other_shading_is_judged_by_a_rust_function),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.map(|trial| trial.with_ignored_flag(skipped)).into())
        .exit_code()
}
