//! What the verdict passes, what it fails, and what it says is wrong.

use std::sync::Arc;

use viewproof::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof::check::Lockstep;
use viewproof::generated::{Generated, write_textures};
use viewproof::glam::DAffine3;
use viewproof::model::{Filter, Material, Mesh, Model, Paint, Sampler, Texture, Wrap};
use viewproof::output::Picture;
use viewproof::plan::{FramePlan, ImageId, Pass};
use viewproof::verdict::{Cause, Profile, Quirk, Verdict};
use viewproof::{Error, Judge, Pose, Projection, Reference, Scene, Size, Still, srgb, verify};

use crate::support::late::Late;
use crate::support::project::Project;
use crate::support::scenes::play;
use crate::support::{On, Outcome, always, fixtures, on_both, open_gpu, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let lacks = |quirk| !On::Gpu.profile().quirks().contains(&quirk);
    let mut trials = on_both![
        faults_that_thresholds_hide_fail,
        the_usual_mistakes_are_named,
        random_scenes_raise_no_alarm,
        lines_that_leave_the_view_raise_no_alarm,
        the_slivers_of_clipping_raise_no_alarm,
        a_scene_of_any_scale_raises_no_alarm,
        many_coplanar_quads_raise_no_alarm,
    ];
    trials.extend(always![a_mismatch_shrinks_to_a_scene_file_of_one_triangle, a_line_is_called_a_line]);
    trials.extend(unless![lacks(Quirk::SnapsBeforeClipping); the_driver_still_snaps_before_clipping]);
    trials.extend(unless![lacks(Quirk::SixteenBitCoordinates); the_driver_still_has_sixteen_bit_coordinates]);
    trials
}

const YARD: &str = r#"
frames = 2
background = [0.1, 0.15, 0.3]
view = [{ size = [160, 120], position = [0.4, 1.6, 3.6], look_at = [0, 0.4, 0] }]
event = [{ frame = 2, model = "ring", set = { position = [-0.6, 0.7, 0] } }]

[[model]]
name = "floor"
positions = [[-2, 0, 2], [2, 0, 2], [2, 0, -2], [-2, 0, -2]]
indices = [0, 1, 2, 0, 2, 3]
uvs = [[0, 0.3], [0.3, 0.3], [0.3, 0], [0, 0]]
texture = "assets/tiles.png"
filter = "linear"

[[model]]
name = "ring"
path = "assets/ring.glb"
position = [-0.9, 0.7, 0]
scale = 0.6
color = [1, 0.4, 0.1]

[[model]]
name = "pebble"
positions = [[1.2, 1.5, 0], [1.32, 1.5, 0], [1.26, 1.6, 0]]
enabled = true

[[model]]
name = "glass"
positions = [[0.3, 0, 1], [1.3, 0, 1], [0.8, 1, 1]]
color = [1, 0, 0, 0.5]
layer = "alpha"

[[model]]
name = "water"
positions = [[0.4, 0, 0.6], [1.5, 0, 0.6], [0.9, 1.1, 0.6]]
color = [0, 0, 1, 0.5]
layer = "fluid"
"#;

fn drawn(on: On, text: &str) -> Result<Vec<Picture>, Error> {
    Ok(play(on, text)?.into_iter().map(|mut frame| frame.views.remove(0).picture).collect())
}

/// As `verify` judges a PNG: by its colours alone, and with nothing known of the shaders.
fn judged(on: On, frame: u32, picture: &Picture) -> Result<Verdict, Error> {
    verify(&Scene::from_toml(YARD, fixtures())?, None, frame, picture, &on.profile().with_foreign_shaders())
}

fn cause(verdict: Verdict) -> Option<Cause> {
    assert!(!verdict.passed());
    verdict.diagnosis().and_then(|diagnosis| diagnosis.cause.clone())
}

fn moved(picture: &Picture, from: impl Fn(u32, u32) -> (u32, u32)) -> Picture {
    Picture::from_fn(picture.size(), |x, y| {
        picture.get(from(x, y).0, from(x, y).1).or(picture.get(x, y)).unwrap_or_default()
    })
}

fn recolored(picture: &Picture, change: impl Fn([u8; 4]) -> [u8; 4]) -> Picture {
    Picture::from_fn(picture.size(), |x, y| change(picture.get(x, y).unwrap_or_default()))
}

fn faults_that_thresholds_hide_fail(on: On) -> Outcome {
    let right = drawn(on, YARD)?.remove(0);
    judged(on, 1, &right)?.assert_passed();
    let with = |old: &str, new: &str| judged(on, 1, &drawn(on, &YARD.replace(old, new))?[0]);

    assert_eq!(
        cause(judged(on, 1, &moved(&right, |x, y| (x.wrapping_sub(1), y)))?),
        Some(Cause::Shifted([1, 0]))
    );
    let missing = with("enabled = true", "enabled = false")?;
    assert!(
        missing.wrong_pixels() < 10 && missing.to_string().contains(r#"expected model "pebble", triangle 0"#),
        "{missing}"
    );
    assert_eq!(cause(missing), Some(Cause::MissingObject("pebble".into())));
    assert!(!with(r#""linear""#, r#""nearest""#)?.passed());
    // The water moves along the lines of sight, so it covers the same pixels from in front of the glass.
    assert!(
        !with(r#"layer = "fluid""#, "layer = 'fluid'\nscale = 0.5\nposition = [0.2, 0.8, 1.8]")?.passed()
    );

    // Where the floor's two triangles meet, one pixel shows the background.
    let half = drawn(On::Reference, &YARD.replace("0, 1, 2, 0, 2, 3", "0, 1, 2"))?.remove(0);
    let background = right.get(0, 0);
    let seam = (1..160)
        .map(|x| (x, 95))
        .find(|&(x, y)| half.get(x, y) != background)
        .ok_or("the floor is in view")?;
    let cracked = judged(on, 1, &moved(&right, |x, y| if (x, y) == seam { (0, 0) } else { (x, y) }))?;
    assert_eq!((cracked.wrong_pixels(), cause(cracked)), (1, Some(Cause::Crack("floor".into()))));
    Ok(())
}

fn the_usual_mistakes_are_named(on: On) -> Outcome {
    let frames = drawn(on, YARD)?;
    let curved = |curve: fn(f64) -> f64| {
        recolored(&frames[1], |pixel| {
            pixel.map(|level| (255.0 * curve(f64::from(level) / 255.0)).round() as u8)
        })
    };
    for (picture, expected) in [
        (moved(&frames[1], |x, y| (x, 119 - y)), Cause::UpsideDown),
        (moved(&frames[1], |x, y| (159 - x, y)), Cause::Mirrored),
        (moved(&frames[1], |x, y| (x + 2, y.wrapping_sub(1))), Cause::Shifted([-2, 1])),
        (recolored(&frames[1], |[r, g, b, a]| [b, g, r, a]), Cause::ChannelsSwapped),
        (curved(srgb::to_linear), Cause::GammaMissing),
        (curved(srgb::from_linear), Cause::GammaDoubled),
        (frames[0].clone(), Cause::OneFrameLate),
        (drawn(on, &YARD.replace("0, 1, 2, 0, 2, 3", "0, 1, 2"))?.remove(1), Cause::Hole("floor".into())),
    ] {
        assert_eq!(cause(judged(on, 2, &picture)?), Some(expected));
    }
    Ok(())
}

fn random_scenes_raise_no_alarm(on: On) -> Outcome {
    let (project, mut backend) = (Project::new(), Late::new(on, 0)?);
    write_textures(&project.path(""))?;
    for seed in 0..24 {
        let mut scene = Generated::random(seed);
        // A near far plane makes depths that round below zero.
        scene.view.extend((seed % 4 == 0).then(|| ("far".into(), 7.into())));
        let verdict = scene.judge(&project.path(""), &mut backend, &on.profile())?.verdict;
        assert!(verdict.passed() && verdict.drawn_pixels() > 0, "seed {seed}: {verdict}");
    }
    Ok(())
}

fn first_verdict(on: On, scene: &Scene) -> Result<Verdict, Error> {
    Ok(Lockstep::new(scene, &mut Late::new(on, 0)?, on.profile()).next_frame()?.1.remove(0).verdict)
}

fn lines_that_leave_the_view_raise_no_alarm(on: On) -> Outcome {
    let project = Project::with_files();
    for file in ["line.json", "outlines.json", "lines-gl.json"] {
        // With the 4 subpixel bits of SwiftShader, much of a line one pixel wide is in doubt.
        first_verdict(on, &Scene::open(project.path(file))?)?.assert_tight(1.0 / 3.0);
    }
    Ok(())
}

fn the_slivers_of_clipping_raise_no_alarm(on: On) -> Outcome {
    // One corner lies a thirtieth of a pixel above the view, so lavapipe draws the left edge as a piece that thin.
    let thin_piece =
        "view = [{ size = [210, 186], position = [0, 0, 0], ortho_height = 186, near = 1, far = 1000 }]
        [[model]]
        positions = [[-25.254, 6.176, -900], [-77.441, 93.031, -100], [31.809, 16.566, -600]]
        double_sided = true";
    // Before it is cut, all its corners lie within a subpixel of one line, and SwiftShader snaps them then.
    let far_corners = "[[view]]
        size = [13, 9]
        position = [-1.268, -0.647, 3.598]
        look_at = [-0.361, -0.16, -0.286]
        fov = 69.105
        near = 0.02
        far = 1000
        [[model]]
        positions = [[-500, -2, 500], [500, -2, 500], [500, -2, -500]]";
    for text in [thin_piece, far_corners] {
        first_verdict(on, &Scene::from_toml(text, ".")?)?.assert_passed();
    }
    Ok(())
}

fn a_line_is_called_a_line() -> Outcome {
    let text = "model = [{ name = 'wire', topology = 'lines', positions = [[9, 9, 0], [9, 8, 0], [-1, 0, 0], [1, 0.1, 0]] }]
        view = [{ size = [32, 32], position = [0, 0, 2] }]";
    let blank = Picture::from_fn(Size::new(32, 32)?, |_, _| [0, 0, 0, 255]);
    let verdict = verify(&Scene::from_toml(text, ".")?, None, 1, &blank, &Profile::any_renderer())?;
    assert!(verdict.to_string().contains(r#"model "wire", line 1"#), "{verdict}");
    Ok(())
}

fn a_scene_of_any_scale_raises_no_alarm(on: On) -> Outcome {
    for unit in [1e-25, 1e-15, 1e-8, 1e8, 1e12, 1e25] {
        let text = format!(
            "view = [{{ size = [160, 90], position = {:?}, look_at = [0, 0, 0], near = {:?}, far = {:?} }}]
            [[model]]
            path = 'assets/ring.glb'
            scale = {unit:?}
            [[model]]
            positions = [[-5, -0.5, 5], [5, -0.5, 5], [0, -0.5, -5]]
            uvs = [[0, 0], [1, 0], [0, 1]]
            texture = 'assets/tiles.png'
            scale = {unit:?}",
            [0.6, 1.1, 3.2].map(|at| at * unit),
            0.1 * unit,
            100.0 * unit,
        );
        let verdict = first_verdict(on, &Scene::from_toml(&text, fixtures())?)?;
        assert!(verdict.passed() && verdict.tight_drawn_pixels() > 500, "at {unit:e}: {verdict}");
    }
    Ok(())
}

/// Each may be the nearest in every pixel. `benches/scaling.rs` shows that the time is linear.
fn many_coplanar_quads_raise_no_alarm(on: On) -> Outcome {
    let quad = "[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, -1, 0], [1, 1, 0], [-1, 1, 0], ";
    let text = format!(
        "view = [{{ size = [64, 36], position = [0.3, 0, 2] }}]\nmodel = [{{ positions = [{}] }}]",
        quad.repeat(3000)
    );
    first_verdict(on, &Scene::from_toml(&text, ".")?)?.assert_tight(0.9);
    Ok(())
}

/// A renderer that forgets that a negative scale turns faces round.
struct IgnoresMirroring(Reference);

impl Backend for IgnoresMirroring {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        let mut plan = plan.clone();
        for pass in &mut plan.passes {
            if let Pass::Scene(pass) = pass {
                pass.draws.iter_mut().for_each(|draw| draw.mirrored = false);
            }
        }
        self.0.submit(&plan)
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        self.0.poll(wait, on_event)
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        self.0.read_image(image)
    }
}

fn a_mismatch_shrinks_to_a_scene_file_of_one_triangle() -> Outcome {
    let (project, mut buggy, profile) =
        (Project::new(), IgnoresMirroring(Reference::new()), On::Reference.profile());
    write_textures(&project.path(""))?;
    let mut fails = |scene: &Generated| {
        scene.judge(&project.path(""), &mut buggy, &profile).map(|judged| !judged.verdict.passed())
    };
    let found =
        (0..50).map(Generated::random).find(|scene| scene.triangle_count() > 100 && fails(scene) == Ok(true));
    let shrunk = found.ok_or("no scene shows the bug")?.shrink(fails)?;
    assert_eq!(shrunk.triangle_count(), 1);
    shrunk.save(&project.path("saved/shrunk.toml"))?;
    let scene = Scene::open(project.path("saved/shrunk.toml"))?;
    assert!(!Lockstep::new(&scene, &mut buggy, profile).next_frame()?.1[0].verdict.passed());
    project.run_headless("check --no-snapshots saved").exits(0, &[]);
    Ok(())
}

/// Stripes one texel wide, on a square of these corners.
fn striped(
    width: u32,
    filter: Filter,
    positions: [[f32; 3]; 4],
    [left, right]: [f32; 2],
) -> Result<Model, Error> {
    let texels: Vec<u8> =
        (0..width).flat_map(|x| if x % 2 == 0 { [0, 0, 0, 255] } else { [255; 4] }).collect();
    let texture = Texture::new(width, 1, &texels, Sampler::new(Wrap::Repeat, filter, None))?;
    let mesh = Mesh::builder(positions)
        .uvs([left, right, right, left].map(|u| [u, 0.5]))
        .indices([0, 1, 2, 0, 2, 3]);
    Ok(Model::from_mesh(
        mesh.build()?,
        Material::default().painted(Paint::Texture(Arc::new(texture))).unlit(),
    )?)
}

fn needs(quirk: Quirk, pose: Pose, model: &Model) -> Outcome {
    let still = Still::new(Size::new(128, 128)?, pose, Projection::default()).model(
        "probe",
        model,
        DAffine3::IDENTITY,
    );
    let (mut gpu, planned) = (open_gpu()?, still.plan()?);
    gpu.submit(&planned.plan)?;
    let picture = gpu.read_image(planned.color)?.into_picture().ok_or("it is a colour image")?;
    let judge = |profile: Profile| Judge::new(&still)?.profile(profile).image(picture.as_pixels());
    judge(On::Gpu.profile())?.assert_passed();
    assert!(
        !judge(On::Gpu.profile().without(quirk))?.passed(),
        "the driver no longer needs {quirk:?}: remove it from its profile"
    );
    Ok(())
}

fn the_driver_still_snaps_before_clipping() -> Outcome {
    let floor = striped(
        2,
        Filter::Linear,
        [[-500.0, 0.0, 500.0], [500.0, 0.0, 500.0], [500.0, 0.0, -500.0], [-500.0, 0.0, -500.0]],
        [-250.0, 250.0],
    )?;
    needs(Quirk::SnapsBeforeClipping, Pose::at([0.3, 2.0, 3.0]).looking_at([0.0, 0.0, -1.0]), &floor)
}

fn the_driver_still_has_sixteen_bit_coordinates() -> Outcome {
    let wall = striped(
        5000,
        Filter::Nearest,
        [[-1.0, -1.0, -2.0], [1.0, -1.0, -2.0], [1.0, 1.0, -2.0], [-1.0, 1.0, -2.0]],
        [0.0, 0.0005],
    )?;
    needs(Quirk::SixteenBitCoordinates, Pose::default(), &wall)
}
