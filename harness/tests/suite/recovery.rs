//! A device that is lost at any call, even while it recovers, costs no frame.

use std::cell::Cell;
use std::rc::Rc;

use viewproof::backend::{Backend, BackendError, Event, ImageData, Reopening, Wait};
use viewproof::engine::Problem;
use viewproof::output::Picture;
use viewproof::plan::{FramePlan, ImageId};
use viewproof::sim::Trace;
use viewproof::{Error, Fault, Reference, Run, Scene, wgpu};

use crate::support::project::Project;
use crate::support::scenes::event;
use crate::support::{On, Outcome, always, destroying_devices, fixtures, on_both, open_gpu};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![each_frame_is_whole_whichever_call_loses_the_device];
    trials.extend(always![
        the_simulated_device_recovers_from_a_loss_at_each_call,
        a_device_that_is_always_lost_is_an_error
    ]);
    trials
}

/// Its counter runs over all devices, and says at which calls one is lost.
struct Mortal {
    inner: Box<dyn Backend>,
    /// wgpu's is really destroyed, so the error is its own.
    device: Option<wgpu::Device>,
    is_fatal: Rc<dyn Fn() -> bool>,
}

impl Mortal {
    fn reopening(on: On, is_fatal: impl Fn(usize) -> bool + 'static) -> Result<Reopening<Self>, Fault> {
        let calls = Cell::new(0);
        let is_fatal = Rc::new(move || is_fatal(calls.replace(calls.get() + 1)));
        let open = move || {
            let gpu = (on == On::Gpu).then(open_gpu).transpose().map_err(Fault::new)?;
            let device = gpu.as_ref().map(|gpu| gpu.device().clone());
            let inner =
                gpu.map_or_else(|| Box::new(Reference::new()) as Box<dyn Backend>, |gpu| Box::new(gpu));
            Ok(Self { inner, device, is_fatal: is_fatal.clone() })
        };
        Ok(Reopening::new(open()?, open))
    }

    fn call(&mut self) -> Result<&mut dyn Backend, BackendError> {
        if (self.is_fatal)() {
            self.device.as_ref().ok_or(BackendError::Lost(Fault::new("unplugged")))?.destroy();
        }
        Ok(&mut *self.inner)
    }
}

impl Backend for Mortal {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        self.call()?.submit(plan)
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        self.call()?.poll(wait, on_event)
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        self.call()?.read_image(image)
    }
}

/// An animated model, and a canvas that shows a view which draws only once.
fn scene() -> Result<(Project, Scene), Error> {
    let model = format!(
        "frames = 2\n[[model]]\nname = 'arm'\npath = {:?}\nanimation = 0\n",
        fixtures().join("assets/tentacle.glb")
    );
    let views = "[[view]]\nname = 'photo'\nsize = [16, 16]\nposition = [0, 1, 4]\nupdate = 'once'\nbackground = [0, 0, 1]\n\
        [[view]]\nname = 'main'\nsize = [32, 32]\nposition = [0, 1, 4]\n\
        [[canvas]]\nitem = [{ texture = 'view:photo', position = [0, 0], size = [2, 2] }]\n";
    let project =
        Project::with_scene(&(model + views + &event(2, "model = 'arm'\nset = { position = [0.5, 0, 0] }")));
    let scene = Scene::open(project.path("scene.toml"))?;
    Ok((project, scene))
}

/// The main view's pictures, and how many losses were reported.
fn film(scene: &Scene, backend: &mut dyn Backend) -> Result<(Vec<Option<Picture>>, usize), Error> {
    let mut run = Run::new(scene);
    let frames = [run.next_frame(backend)?, run.next_frame(backend)?];
    let losses = frames
        .iter()
        .flat_map(|frame| &frame.problems)
        .filter(|problem| matches!(problem, Problem::DeviceLost(_)));
    Ok((frames.iter().map(|frame| frame.picture("main").cloned()).collect(), losses.count()))
}

fn each_frame_is_whole_whichever_call_loses_the_device(on: On) -> Outcome {
    let (_project, scene) = scene()?;
    let (fresh, _) = film(&scene, &mut Mortal::reopening(on, |_| false)?)?;
    assert!(fresh.iter().all(Option::is_some) && fresh[0] != fresh[1]);
    // A frame is a poll, a submit and at least one wait.
    for first in 0..6 {
        for again in [0, 1, 2, 3] {
            let second = first + again;
            destroying_devices(|| {
                let mut backend = Mortal::reopening(on, move |call| call == first || call == second)?;
                let (pictures, losses) = film(&scene, &mut backend)?;
                assert!(pictures == fresh, "losses at calls {first} and {second} changed a picture");
                assert_eq!(losses, 1 + again.min(1), "calls {first} and {second}");
                Ok(())
            })?;
        }
    }
    Ok(())
}

fn a_device_that_is_always_lost_is_an_error() -> Outcome {
    let error = film(&scene()?.1, &mut Mortal::reopening(On::Reference, |_| true)?).err().ok_or("it drew")?;
    assert_eq!(error, Error::Machine("the device was lost: unplugged".into()));
    Ok(())
}

/// The simulator's checkers hold each picture to a fresh one, and each readback to one ending.
fn the_simulated_device_recovers_from_a_loss_at_each_call() -> Outcome {
    for (first, again) in (0..16).flat_map(|first| (0..4).map(move |again| (first, again))) {
        let steps = serde_json::json!([
            { "mount": { "shape": "flag" } }, { "open": { "view": "a" } }, { "open": { "view": "main", "look": "taa" } },
            { "inset": { "view": "main", "shows": "a" } }, { "delay_device": { "ticks": 6 } },
            { "lose_device": { "after_calls": first } }, { "lose_device": { "after_calls": again } }, { "frames": { "count": 12 } },
        ]);
        Trace::parse(&serde_json::json!({ "format": 1, "steps": steps }).to_string())?.replay()?;
    }
    Ok(())
}
