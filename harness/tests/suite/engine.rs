//! The rules that only the whole engine can break.

use std::cell::Cell;
use std::rc::Rc;

use viewproof::camera::{Aim, Camera, State};
use viewproof::engine::{
    Engine, EngineError, FrameReport, Host, InstanceId, Mount, Problem, RenderDistance, Subscription,
    ViewHook, ViewSettings,
};
use viewproof::model::Material;
use viewproof::output::WhenFull;
use viewproof::plan::{Creation, Pass, Reason};
use viewproof::scene::load_model_with_warnings;
use viewproof::scheduler::Mode;
use viewproof::{Fault, Pose, Size};

use crate::support::stage::{Stage, booth, drawn, square};
use crate::support::{On, Outcome, always, fixtures, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        gates_run_in_order_and_save_the_sample,
        marks_belong_to_one_view,
        an_instance_is_sampled_once_a_frame,
        the_last_mount_takes_the_policy_with_it,
        a_mount_allocates_at_its_first_draw_and_animation_rebuilds_nothing,
        hooks_run_once_a_frame_and_the_main_view_is_last,
        only_new_settings_rebuild_and_a_world_switch_keeps_subscribers,
        a_change_from_a_callback_applies_from_the_next_frame,
        a_failing_view_releases_everything_and_fails_alone,
        the_screen_blit_is_skipped_only_for_an_open_offscreen_subscriber,
        an_unused_view_draws_and_allocates_nothing,
        after_shutdown_adds_and_frames_fail,
    ];
    trials.extend(on_both![sixteen_subscribers_share_one_capture]);
    trials
}

fn tentacle() -> Result<Mount, Box<dyn std::error::Error>> {
    Ok(Mount::new(load_model_with_warnings(fixtures().join("assets/tentacle.glb"))?.0)
        .playing(0)
        .at(Pose::at([0.0, -1.0, -5.0])))
}

fn staged(views: &[&str]) -> Result<Stage, Box<dyn std::error::Error>> {
    let mut stage = Stage::new(On::Reference, 0)?;
    for name in views {
        let view = stage.view(name, booth(0))?;
        stage.watch(view, WhenFull::Wait)?;
    }
    Ok(stage)
}

fn omitted(stage: &Stage) -> Vec<(&str, Reason)> {
    stage
        .engine
        .last_plan()
        .omissions
        .iter()
        .map(|omission| (&*omission.view, omission.reason.clone()))
        .collect()
}

fn gates_run_in_order_and_save_the_sample() -> Outcome {
    let mut stage = staged(&["view"])?;
    let instance = stage.engine.mount("model", tentacle()?)?;
    let (scheduler, ahead) =
        (stage.engine.scheduler().clone(), stage.engine.appearance("model").ok_or("mounted")?);
    for (opened, reason) in
        [Reason::SwitchedOff, Reason::NotVisible, Reason::TooFar, Reason::OutOfView].into_iter().enumerate()
    {
        let mut appearance = ahead;
        (appearance.enabled, appearance.transform.pose.position.z) = (opened > 0, 20.0);
        stage.engine.set_appearance("model", appearance)?;
        scheduler.set_visible(instance, opened > 1);
        scheduler.set_max_distance(instance, if opened > 2 { 0.0 } else { 10.0 })?;
        stage.frame()?;
        assert_eq!(omitted(&stage), [("view", reason)]);
    }
    assert_eq!((stage.engine.counters().samples, stage.engine.counters().upload.bytes), (0, 0));
    stage.engine.set_appearance("model", ahead)?;
    stage.frame()?;
    assert_eq!((omitted(&stage), stage.engine.counters().samples), (vec![], 1));
    stage.end()
}

struct Marks(InstanceId, &'static str);

impl Host for Marks {
    fn view(&mut self, view: &ViewHook<'_>) -> Result<(), Fault> {
        if view.name == self.1 {
            view.scheduler.mark(self.0);
        }
        Ok(())
    }
}

fn marks_belong_to_one_view() -> Outcome {
    let mut stage = staged(&["before", "marking", "after"])?;
    let instance = stage.engine.mount("model", tentacle()?)?;
    stage.engine.scheduler().set_mode(instance, Mode::HostRenderer);
    for frame in 1..=2 {
        stage.frame_with(&mut Marks(instance, "marking"))?;
        assert_eq!(omitted(&stage), [("before", Reason::NotMarked), ("after", Reason::NotMarked)]);
        assert_eq!(stage.engine.counters().samples, frame, "only a later view sees it");
    }
    stage.end()
}

fn an_instance_is_sampled_once_a_frame() -> Outcome {
    let mut stage = staged(&["A", "B", "C"])?;
    let instance = stage.engine.mount("first", tentacle()?)?;
    stage.engine.mount("second", Mount::of(instance).at(Pose::at([0.5, -1.0, -5.0])))?;
    stage.frame()?;
    assert_eq!(stage.engine.counters().samples, 1);
    let mut streams: Vec<_> = stage
        .engine
        .last_plan()
        .scene_passes()
        .flat_map(|pass| &pass.draws)
        .filter_map(|draw| draw.geometry.vertices)
        .collect();
    assert_eq!(streams.len(), 6);
    streams.dedup();
    assert_eq!(streams.len(), 1, "its vertices are uploaded once");
    stage.engine.mount("twin", tentacle()?)?;
    stage.frame()?;
    assert_eq!(stage.engine.counters().samples, 3, "an equal model is another instance");
    stage.end()
}

fn the_last_mount_takes_the_policy_with_it() -> Outcome {
    let mut engine = Engine::new();
    let instance = engine.mount("first", tentacle()?)?;
    engine.mount("second", Mount::of(instance))?;
    engine.scheduler().set_visible(instance, false);
    engine.unmount("first")?;
    assert_eq!(engine.scheduler().policy(&instance).mode, Mode::Manual);
    engine.mount("second", tentacle()?)?;
    assert_eq!(engine.scheduler().policy(&instance).mode, Mode::Always);
    assert_eq!(engine.mount("third", Mount::of(instance)), Err(EngineError::Stale("instance")));
    Ok(())
}

fn a_mount_allocates_at_its_first_draw_and_animation_rebuilds_nothing() -> Outcome {
    let mut stage = staged(&["view"])?;
    let instance = stage.engine.mount("model", tentacle()?)?;
    let mut meshes = Vec::new();
    for (visible, clip) in
        [(false, Some(0)), (true, Some(0)), (true, Some(0)), (true, None), (false, None), (true, Some(0))]
    {
        stage.engine.scheduler().set_visible(instance, visible);
        stage.engine.play("model", clip)?;
        stage.frame()?;
        meshes.push(
            stage
                .engine
                .last_plan()
                .creations
                .iter()
                .filter(|made| matches!(made, Creation::Mesh(..)))
                .count(),
        );
    }
    assert_eq!(meshes, [0, 1, 0, 0, 0, 0]);
    stage.end()
}

#[derive(Default)]
struct Diary(Vec<String>);

impl Host for Diary {
    fn before_frame(&mut self, _: &mut Engine) {
        self.0.push("before".into());
    }

    fn tick(&mut self, engine: &mut Engine, seconds: f64) {
        self.0.push("tick".into());
        let side = engine.view_named("side").expect("it is open");
        engine
            .control(side, |camera| camera.set_pose(Pose::at([10.0 * seconds, 0.0, 0.0])))
            .expect("it is free");
    }

    fn view(&mut self, view: &ViewHook<'_>) -> Result<(), Fault> {
        self.0.push(format!("{} {} at {}", view.name, view.is_main, view.matrices.eye.x));
        Ok(())
    }

    fn after_frame(&mut self, _: &mut Engine, report: &FrameReport) {
        self.0.push(format!("after {}", report.frame));
    }
}

fn hooks_run_once_a_frame_and_the_main_view_is_last() -> Outcome {
    let (mut stage, mut diary) = (staged(&[])?, Diary::default());
    let main = stage.engine.add_view(
        "main",
        ViewSettings::new(Size::new(4, 4)?),
        Camera::player(Aim::Pose(booth(1)))?,
    )?;
    let side = stage.view("side", booth(0))?;
    let logs = [stage.watch(main, WhenFull::Wait)?, stage.watch(side, WhenFull::Wait)?];
    stage.frame_with(&mut diary)?;
    stage.engine.control(main, Camera::pause)?;
    let paused = stage.frame_with(&mut diary)?;
    let frame =
        |number: u64| format!("before, tick, side false at {}, main true at 100, after {number}", number - 1);
    assert_eq!(diary.0.join(", "), [frame(1), frame(2)].join(", "));
    assert!(paused.views[1].present, "a paused player still sees the screen");
    stage.flush()?;
    assert_eq!(logs.map(|log| log.pictures().len()), [1, 2]);
    stage.end()
}

fn only_new_settings_rebuild_and_a_world_switch_keeps_subscribers() -> Outcome {
    let mut stage = staged(&[])?;
    let view = stage.view("view", booth(0))?;
    let (log, near) = (stage.watch(view, WhenFull::Wait)?, RenderDistance::new(2)?);
    let first = stage.frame()?.views[0].target;
    stage.engine.configure(view, |settings| settings.render_distance = RenderDistance::default())?;
    stage.engine.control(view, |camera| camera.set_pose(booth(3)).and_then(|()| camera.zoom(2.0)))?;
    assert_eq!((stage.frame()?.views[0].target, stage.engine.view_counters(view)?.rebuilds), (first, 0));
    stage.engine.configure(view, |settings| settings.render_distance = near)?;
    let second = stage.frame()?.views[0].target;
    stage.engine.switch_world();
    assert!(second != first && stage.frame()?.views[0].target != second);
    assert_eq!(stage.engine.view_counters(view)?.rebuilds, 2);
    stage.flush()?;
    assert_eq!(log.pictures().len(), 4);
    stage.end()
}

fn a_change_from_a_callback_applies_from_the_next_frame() -> Outcome {
    let mut stage = staged(&[])?;
    let (first, second) = (stage.view("first", booth(0))?, stage.view("second", booth(0))?);
    let whiten = Subscription::default().on_frame(move |_, requests| {
        requests.defer(Box::new(move |engine: &mut Engine| {
            engine.configure(second, |settings| settings.background = [1.0; 4])
        }));
        Ok(())
    });
    stage.engine.subscribe(first, whiten)?;
    let log = stage.watch(second, WhenFull::Wait)?;
    (0..2).try_for_each(|_| stage.frame().map(drop))?;
    stage.flush()?;
    assert_eq!(log.pictures().iter().map(|picture| picture.pixels()[0][0]).collect::<Vec<_>>(), [0, 255]);
    stage.end()
}

struct Fails(InstanceId);

impl Host for Fails {
    fn view(&mut self, view: &ViewHook<'_>) -> Result<(), Fault> {
        if view.name != "doomed" {
            return Ok(());
        }
        view.scheduler.mark(self.0);
        Err(Fault::new("no shader"))
    }
}

fn a_failing_view_releases_everything_and_fails_alone() -> Outcome {
    let mut resources = Vec::new();
    for views in [&["doomed", "other"][..], &["other"]] {
        let mut stage = staged(views)?;
        let instance = stage.engine.mount("wall", Mount::new(square(Material::default())))?;
        stage.engine.scheduler().set_mode(instance, Mode::HostRenderer);
        stage.frame()?;
        let report = stage.frame_with(&mut Fails(instance))?;
        assert_eq!(drawn(&report), ["other"]);
        assert!(omitted(&stage).contains(&("other", Reason::NotMarked)), "the failed view's mark is gone");
        if let Some(doomed) = stage.engine.view_named("doomed") {
            assert_eq!(report.problems, [Problem::ViewFailed("doomed".into(), Fault::new("no shader"))]);
            stage.engine.close_view(doomed);
            assert_eq!(stage.engine.camera(doomed)?.state(), &State::Failed(Fault::new("no shader")));
            assert!(stage.engine.control(doomed, Camera::resume).is_err());
        }
        stage.flush()?;
        resources.push(stage.backend.live_resources());
    }
    assert_eq!(resources[0], resources[1]);
    Ok(())
}

fn the_screen_blit_is_skipped_only_for_an_open_offscreen_subscriber() -> Outcome {
    let mut stage = staged(&[])?;
    let view = stage.view("view", booth(0))?;
    stage.engine.configure(view, |settings| settings.on_screen = true)?;
    stage.watch(view, WhenFull::Wait)?;
    assert!(stage.frame()?.views[0].present);
    let leaves = Subscription::default().offscreen_only().on_frame(|frame, requests| {
        if frame.info.number == 3 {
            requests.close(requests.caller());
        }
        Ok(())
    });
    stage.engine.subscribe(view, leaves)?;
    assert_eq!([stage.frame()?.views[0].present, stage.frame()?.views[0].present], [false, true]);
    stage.end()
}

fn an_unused_view_draws_and_allocates_nothing() -> Outcome {
    let mut stage = staged(&[])?;
    stage.view("unused", booth(0))?;
    let empty = stage.view("empty", booth(0))?;
    let (log, size) = (stage.watch(empty, WhenFull::Wait)?, Size::new(0, 8)?);
    stage.engine.configure(empty, |settings| settings.size = size)?;
    assert_eq!((stage.frame()?.views.len(), stage.backend.live_resources()), (0, 0));
    stage.engine.configure(empty, |settings| settings.size = Size::new(1, 1).expect("it is small"))?;
    stage.frame()?;
    stage.flush()?;
    assert_eq!(
        log.take().iter().map(|(info, _)| (info.number, info.host_frame)).collect::<Vec<_>>(),
        [(1, 2)]
    );
    stage.end()
}

fn after_shutdown_adds_and_frames_fail() -> Outcome {
    let mut stage = staged(&["view"])?;
    stage.engine.shutdown(&mut stage.backend)?;
    assert_eq!(stage.engine.mount("model", tentacle()?), Err(EngineError::ShutDown));
    assert_eq!(stage.view("late", booth(0)), Err(EngineError::ShutDown));
    assert!(matches!(stage.frame(), Err(EngineError::ShutDown)));
    stage.end()
}

fn sixteen_subscribers_share_one_capture(on: On) -> Outcome {
    let (mut stage, calls) = (Stage::new(on, 0)?, Rc::new(Cell::new(0)));
    let view = stage.view("view", booth(0))?;
    for place in 0..16 {
        let calls = calls.clone();
        let subscription = Subscription::default().on_pixels(WhenFull::Wait, move |_, _, _| {
            assert_eq!(calls.replace(calls.get() + 1) % 16, place, "in registration order");
            Ok(())
        });
        stage.engine.subscribe(view, subscription)?;
    }
    for frame in 0..10 {
        // Until a subscriber borrows the capture image, the pixels come straight from the target.
        if frame == 5 {
            stage.engine.subscribe(view, Subscription::default().on_frame(|_, _| Ok(())))?;
        }
        stage.frame()?;
        let plan = stage.engine.last_plan();
        assert_eq!(
            (plan.passes.iter().filter(|pass| matches!(pass, Pass::Copy(_))).count(), plan.readbacks.len()),
            (usize::from(frame >= 5), 1)
        );
    }
    stage.flush()?;
    let capture = stage.engine.view_counters(view)?.capture;
    assert_eq!(
        (capture.images, capture.captures, capture.storage_bytes, calls.get()),
        (1, 10, 4 * 8 * 8, 160)
    );
    stage.end()
}
