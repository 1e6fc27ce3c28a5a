//! The verdict on views of several passes.

use viewproof::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof::check::Lockstep;
use viewproof::generated::{Generated, write_textures};
use viewproof::model::Filter;
use viewproof::output::Picture;
use viewproof::plan::{Effect, FramePlan, ImageId, Pass};
use viewproof::verdict::{Profile, Quirk};
use viewproof::{Error, Reference, Scene, verify};

use crate::support::late::Late;
use crate::support::project::Project;
use crate::support::scenes::{play, square, view};
use crate::support::{On, Outcome, always, fixtures, on_both, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![
        verify_follows_a_view_that_never_clears,
        random_effects_raise_no_alarm,
        a_picture_alone_is_judged_through_every_pass
    ];
    trials.extend(always![a_fault_in_any_pass_fails_and_names_it]);
    trials.extend(unless![!On::Gpu.profile().quirks().contains(&Quirk::MirrorsSampleDepth); the_driver_still_mirrors_sample_depth]);
    trials
}

const EVERYTHING: &str = r#"
frames = 3
background = [0.1, 0.15, 0.3]
window = [{ name = "desk", size = [80, 60] }]
shader_pack = [{ name = "pack", shadows = { distance = 9, cascades = 2, resolution = 128 }, grade = { saturation = 0.5 } }]
event = [{ frame = 2, model = "ring", set = { position = [-0.3, 0.7, 0] } }]
model = [
  { name = "floor", positions = [[-3, 0, 3], [3, 0, 3], [0, 0, -4]] },
  { name = "ring", path = "assets/ring.glb", position = [0, 0.7, 0], scale = 0.5, color = [1, 0.4, 0] },
  { name = "glass", positions = [[-1, 0, 1], [1, 0, 1], [0, 1, 1]], color = [1, 0, 0, 0.5], layer = "alpha" },
  { name = "water", positions = [[-1, 0, 0.5], [1, 0, 1.5], [0, 1, 1]], color = [0, 0, 1, 0.5], layer = "fluid" },
]

[[view]]
size = [160, 120]
position = [0.4, 1.6, 3.6]
look_at = [0, 0.4, 0]
shader_pack = "pack"
window = "desk"
msaa = 4
taa = true
motion_blur = true
scale = 0.8
pixel_scale = 2
crosshair = true
distance_field = true

[[canvas]]
ambient = [0.1, 0.1, 0.1]
item = [{ size = [60, 40] }]
light = [{ position = [10.3, 10.6], radius = 70 }]
occluder = [{ points = [[20, 8], [24, 30]] }]
"#;

/// Changes a pass, and says whether it still runs.
type Spoil = fn(&mut Pass) -> bool;

/// Spoils each pass of one name.
struct Spoils(Reference, &'static str, Spoil);

impl Backend for Spoils {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        let mut plan = plan.clone();
        plan.passes.retain_mut(|pass| pass.step().is_none_or(|step| step.name != self.1) || self.2(pass));
        self.0.submit(&plan)
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        self.0.poll(wait, on_event)
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        self.0.read_image(image)
    }
}

fn failures(scene: &Scene, backend: &mut dyn Backend, profile: Profile) -> Result<Vec<&'static str>, Error> {
    let (mut lockstep, mut steps) = (Lockstep::new(scene, backend, profile), Vec::new());
    for _ in 0..scene.frames() {
        steps.extend(
            lockstep
                .next_frame()?
                .1
                .iter()
                .filter(|judged| judged.wrong_pixels > 0)
                .map(|judged| judged.step.name),
        );
    }
    steps.dedup();
    lockstep.finish().map(|()| steps)
}

macro_rules! in_pass {
    ($kind:ident, $pass:ident => $change:expr) => {
        |pass| {
            if let Pass::$kind($pass) = pass {
                $change;
            }
            true
        }
    };
}

fn a_fault_in_any_pass_fails_and_names_it() -> Outcome {
    let scene = Scene::from_toml(EVERYTHING, fixtures())?;
    let faults: [(&str, Spoil); _] = [
        ("shadow map", in_pass!(Scene, pass => drop(pass.draws.pop()))),
        ("scene", in_pass!(Scene, pass => pass.shadow_maps.clear())),
        ("scene", in_pass!(Scene, pass => pass.shadow_maps.reverse())),
        ("scene", in_pass!(Scene, pass => pass.multisampled = false)),
        ("alpha layer", in_pass!(Scene, pass => pass.draws.iter_mut().for_each(|draw| draw.holdout = false))),
        ("composite", in_pass!(Effect, pass => pass.inputs.swap(3, 4))),
        ("velocity", in_pass!(Effect, pass => pass.effect = Effect::Place(Filter::Nearest))),
        ("TAA", in_pass!(Effect, pass => pass.inputs[1] = pass.inputs[0])),
        ("TAA", in_pass!(Effect, pass => pass.inputs[2] = pass.inputs[1])),
        (
            "motion blur",
            in_pass!(Effect, pass => (pass.effect, pass.inputs) = (Effect::Place(Filter::Nearest), vec![pass.inputs[0]])),
        ),
        ("overlay", in_pass!(Scene, pass => pass.draws.clear())),
        ("overlay blend", in_pass!(Effect, pass => pass.inputs.reverse())),
        ("grade", in_pass!(Effect, pass => pass.effect = Effect::Place(Filter::Nearest))),
        ("scaling", in_pass!(Effect, pass => pass.effect = Effect::Place(Filter::Nearest))),
        ("canvas", in_pass!(Scene, pass => pass.layers[0].clear())),
        ("canvas light", in_pass!(Effect, pass => pass.effect = Effect::Place(Filter::Nearest))),
        ("distance field", |_| false),
        ("enlargement", in_pass!(Effect, pass => pass.effect = Effect::Place(Filter::Linear))),
        ("blits", in_pass!(Scene, pass => pass.layers[0].clear())),
    ];
    assert_eq!(failures(&scene, &mut Reference::new(), On::Reference.profile())?, [""; 0]);
    for (index, (step, fault)) in faults.into_iter().enumerate() {
        let failed = failures(&scene, &mut Spoils(Reference::new(), step, fault), On::Reference.profile());
        assert_eq!(failed.map_err(|error| error.to_string()), Ok(vec![step]), "fault {index}");
    }
    Ok(())
}

fn random_effects_raise_no_alarm(on: On) -> Outcome {
    let (project, mut backend) = (Project::new(), Late::new(on, 0)?);
    write_textures(&project.path(""))?;
    for seed in 0..12 {
        assert_eq!(
            Generated::random_with_effects(seed)
                .judge(&project.path(""), &mut backend, &on.profile())?
                .failure(),
            None,
            "seed {seed}"
        );
    }
    assert_eq!(failures(&Scene::from_toml(EVERYTHING, fixtures())?, &mut backend, on.profile())?, [""; 0]);
    Ok(())
}

fn a_picture_alone_is_judged_through_every_pass(on: On) -> Outcome {
    let with_headset = EVERYTHING.replace("crosshair = true", "headset = true");
    for text in [EVERYTHING.to_owned(), format!("allow = ['headset-canvas']\n{with_headset}")] {
        let (scene, frames) = (Scene::from_toml(&text, fixtures())?, play(on, &text)?);
        for view in &frames[2].views {
            let judge = |picture: &Picture| verify(&scene, Some(&view.name), 3, picture, &on.profile());
            judge(&view.picture)?.assert_passed();
            assert!(
                !judge(frames[0].picture(&view.name).ok_or("it drew")?)?.passed(),
                "the ring has moved since"
            );
        }
    }
    Ok(())
}

fn verify_follows_a_view_that_never_clears(on: On) -> Outcome {
    let text = "frames = 2\nview = [{ size = [8, 8], draw_3d = false, clear = 'never' }]
        canvas = [{ item = [{ size = [8, 8], color = [1, 1, 1, 0.1] }] }]";
    let (scene, frames) = (Scene::from_toml(text, ".")?, play(on, text)?);
    for (drawn, judged) in [(1, 1), (2, 2), (2, 1), (1, 2)] {
        let verdict =
            verify(&scene, None, judged, &frames[drawn as usize - 1].views[0].picture, &on.profile())?;
        assert_eq!(verdict.passed(), drawn == judged, "frame {drawn} as frame {judged}");
    }
    Ok(())
}

fn the_driver_still_mirrors_sample_depth() -> Outcome {
    let crossing = square("wall", 0, "position = [0, 0, -2]")
        + &square("blade", 0, "position = [0, 0, -2]\nrotation = [50, 20, 0]\ncolor = [1, 0, 0]");
    let scene = Scene::from_toml(&(crossing + &view("main", 0, "size = [64, 64]\nmsaa = 4")), ".")?;
    let failed = |profile| failures(&scene, &mut Late::new(On::Gpu, 0)?, profile);
    assert!(failed(On::Gpu.profile())?.is_empty());
    assert!(
        !failed(On::Gpu.profile().without(Quirk::MirrorsSampleDepth))?.is_empty(),
        "the driver no longer needs it: remove it from its profile"
    );
    Ok(())
}
