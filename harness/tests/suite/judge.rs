//! `Judge`, for a renderer that is not wgpu. Here that is a ray caster.

use viewproof::glam::{DAffine3, DVec3};
use viewproof::model::{Material, Mesh, Model};
use viewproof::output::Picture;
use viewproof::verdict::{Fragment, Interval};
use viewproof::{Error, Judge, Pose, Projection, Size, Still, srgb};

use crate::support::{Outcome, always};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        a_highlight_is_judged_from_position_and_eye,
        a_shader_knows_its_pixel,
        a_mask_leaves_pixels_out_and_says_so,
        wrong_pixels_are_counted_for_each_model,
        a_floor_on_tightness_fails_a_loose_pass,
    ]
}

const SIDE: u32 = 64;
const EYE: DVec3 = DVec3::new(0.0, 0.0, 2.0);
const LAMP: [f32; 3] = [0.6, 0.4, 1.0];

/// A wall in the plane z = 0 fills the view's lower rows, and a sign hangs above it.
fn still() -> Result<Still, Error> {
    let sheet = |[left, bottom, right, top]: [f32; 4]| {
        let corners = [[left, bottom, 0.0], [right, bottom, 0.0], [right, top, 0.0], [left, top, 0.0]];
        Model::from_mesh(
            Mesh::builder(corners).indices([0, 1, 2, 0, 2, 3]).build()?,
            Material::colored([0.5, 0.5, 0.5, 1.0]).unlit(),
        )
    };
    let still = Still::new(Size::new(SIDE, SIDE)?, Pose::at(EYE), Projection::perspective(90.0, 0.1, 10.0)?);
    let still = still.model("wall", &sheet([-3.0, -3.0, 3.0, 1.0])?, DAffine3::IDENTITY);
    Ok(still.model("sign", &sheet([-0.5, 1.25, 0.5, 1.75])?, DAffine3::IDENTITY))
}

/// `shade` gets the pixel, and the point that its ray hits.
fn cast(shade: impl Fn([u32; 2], DVec3) -> f64) -> Result<Picture, Error> {
    Ok(Picture::from_fn(Size::new(SIDE, SIDE)?, |x, y| {
        let [across, down] = [x, y].map(|at| 4.0 * (f64::from(at) + 0.5) / f64::from(SIDE) - 2.0);
        let is_hit = -down < 1.0 || (across.abs() < 0.5 && (1.25..1.75).contains(&-down));
        let light = if is_hit { shade([x, y], DVec3::new(across, -down, 0.0)) } else { 0.0 };
        let level = (255.0 * srgb::from_linear(light)).round() as u8;
        [level, level, level, 255]
    }))
}

fn grey(light: Interval) -> [Interval; 4] {
    [light, light, light, 1.0.into()]
}

fn a_highlight_is_judged_from_position_and_eye() -> Outcome {
    let highlight = |fragment: &Fragment<'_>| {
        let towards = |place: [f32; 3]| {
            Interval::normalize([0, 1, 2].map(|axis| Interval::from(place[axis]) - fragment.position[axis]))
        };
        let (lamp, eye) = (towards(LAMP), towards(fragment.eye));
        let halfway = Interval::normalize([0, 1, 2].map(|axis| lamp[axis] + eye[axis]));
        grey(Interval::dot_of(fragment.normal, halfway).max(0.0).monotone(|cosine| cosine.powi(16)))
    };
    let lit_from = |eye: DVec3| {
        cast(|_, hit| {
            ((DVec3::from(LAMP.map(f64::from)) - hit).normalize() + (eye - hit).normalize())
                .normalize()
                .z
                .powi(16)
        })
    };
    let mut judge = Judge::new(&still()?)?.shaded_by(&highlight);
    judge.image(lit_from(EYE)?.as_pixels())?.assert_tight(0.9);
    assert!(!judge.image(lit_from(EYE + 0.2 * DVec3::X)?.as_pixels())?.passed());
    Ok(())
}

fn a_shader_knows_its_pixel() -> Outcome {
    let dither = |[x, y]: [u32; 2]| f64::from((x + 2 * y) % 4) / 4.0;
    let shader = |fragment: &Fragment<'_>| grey((dither(fragment.pixel) as f32).into());
    let mut judge = Judge::new(&still()?)?.shaded_by(&shader);
    judge.image(cast(|pixel, _| dither(pixel))?.as_pixels())?.assert_tight(0.9);
    assert!(!judge.image(cast(|[x, y], _| dither([y, x]))?.as_pixels())?.passed());
    Ok(())
}

fn a_mask_leaves_pixels_out_and_says_so() -> Outcome {
    let with_hud = cast(|[x, y], _| if x < 10 && y >= 60 { 1.0 } else { 0.5 })?;
    let judge = |width: u32| {
        Judge::new(&still()?)?.leaving_out(|x, y| x < width && y >= 60).image(with_hud.as_pixels())
    };
    assert_eq!((judge(0)?.wrong_pixels(), judge(9)?.wrong_pixels()), (40, 4));
    let masked = judge(10)?;
    assert!(masked.passed() && masked.to_string().contains("40 pixels were left out"), "{masked}");
    assert_eq!((masked.left_out_pixels(), masked.drawn_pixels() + 40), (40, judge(0)?.drawn_pixels()));
    Ok(())
}

fn wrong_pixels_are_counted_for_each_model() -> Outcome {
    let verdict = Judge::new(&still()?)?.image(cast(|_, _| 0.7)?.as_pixels())?;
    let tallies = &verdict.diagnosis().ok_or("all is too bright")?.by_model;
    let counts: Vec<_> = tallies.iter().map(|tally| (tally.model.as_deref(), tally.wrong_pixels)).collect();
    assert_eq!(counts, [(Some("wall"), 64 * 48), (Some("sign"), 16 * 8)]);
    assert!(verdict.to_string().contains(r#""wall" 3072 of 3072"#), "{verdict}");
    Ok(())
}

fn a_floor_on_tightness_fails_a_loose_pass() -> Outcome {
    let vague_wall = |fragment: &Fragment<'_>| {
        grey(if fragment.model == "wall" { Interval::new(0.0, 1.0) } else { 0.5.into() })
    };
    let verdict = Judge::new(&still()?)?.shaded_by(&vague_wall).image(cast(|_, _| 0.5)?.as_pixels())?;
    // The sky is a fifth of the picture, and must not count.
    assert_eq!((verdict.tight_fraction(), verdict.tight_drawn_fraction()), (0.25, Some(0.04)));
    assert!(verdict.to_string().contains("4.0% of the 3200 drawn pixels"), "{verdict}");
    verdict.assert_tight(0.04);
    assert!(std::panic::catch_unwind(|| verdict.assert_tight(0.05)).is_err());
    Ok(())
}
