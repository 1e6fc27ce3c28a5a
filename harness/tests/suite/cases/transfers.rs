//! Uploads and readbacks on a device that runs behind.

use viewproof::camera::Camera;
use viewproof::engine::{EngineError, Mount, ViewId};
use viewproof::model::Material;
use viewproof::output::WhenFull;

use crate::support::stage::{Log, Stage, booth, square, stamp};
use crate::support::{On, Outcome, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    on_both![
        readback_never_stalls_and_drops_are_counted,
        pixels_belong_to_their_frame_number,
        a_buffer_is_not_reused_in_flight,
        uploads_do_not_pile_up_while_views_are_paused,
        a_loss_ends_each_readback_once_and_the_next_frame_is_whole,
    ]
}

/// Stamps through a model's uniforms, so that the number travels through the upload ring.
fn paint(stage: &mut Stage, key: &str, number: u64) -> Result<(), EngineError> {
    stage.engine.mount(key, Mount::new(square(Material::colored(stamp(number))))).map(drop)
}

fn watched(
    on: On,
    latency: usize,
    when_full: WhenFull,
) -> Result<(Stage, ViewId, Log), Box<dyn std::error::Error>> {
    let mut stage = Stage::new(on, latency)?;
    let view = stage.view("view", booth(0))?;
    let log = stage.watch(view, when_full)?;
    Ok((stage, view, log))
}

/// The number of each picture that arrived, which must be its stamp.
fn numbers(log: &Log) -> Vec<u64> {
    let arrived = log.take().into_iter().filter_map(|(info, picture)| Some((info.number, picture.ok()?)));
    arrived
        .inspect(|(number, picture)| assert_eq!(picture.get(4, 4), Some([*number as u8, 0, 0, 255])))
        .map(|(number, _)| number)
        .collect()
}

fn readback_never_stalls_and_drops_are_counted(on: On) -> Outcome {
    for (latency, when_full) in [(3, WhenFull::Wait), (10, WhenFull::Drop)] {
        let (mut stage, view, log) = watched(on, latency, when_full)?;
        for _ in 0..100 {
            stage.stamp(view)?;
            stage.frame()?;
        }
        assert_eq!(stage.engine.counters().waits, 0);
        stage.flush()?;
        let (numbers, counted) = (numbers(&log), stage.engine.view_counters(view)?.readback);
        assert!(numbers.is_sorted() && numbers.len() as u64 == counted.delivered);
        assert_eq!((counted.delivered + counted.dropped, counted.dropped > 0), (100, latency == 10));
    }
    Ok(())
}

fn pixels_belong_to_their_frame_number(on: On) -> Outcome {
    let (mut stage, view, first) = watched(on, 0, WhenFull::Drop)?;
    // The slow consumer holds the ring, so the others lose nothing either.
    let logs = [first, stage.watch(view, WhenFull::Wait)?, stage.watch(view, WhenFull::Drop)?];
    let mut dice = fastrand::Rng::with_seed(17);
    for number in 1..=120 {
        stage.backend.latency = dice.usize(..12);
        paint(&mut stage, "wall", number)?;
        stage.frame()?;
    }
    assert!(stage.engine.counters().waits > 0, "the ring filled");
    stage.flush()?;
    logs.iter().for_each(|log| assert_eq!(numbers(log), Vec::from_iter(1..=120)));
    stage.end()
}

fn a_buffer_is_not_reused_in_flight(on: On) -> Outcome {
    // Views take turns, so that no readback ring fills and lets the device catch up.
    let mut stage = Stage::new(on, 5)?;
    let views = [stage.view("A", booth(0))?, stage.view("B", booth(0))?];
    let logs = [stage.watch(views[0], WhenFull::Drop)?, stage.watch(views[1], WhenFull::Drop)?];
    for number in 1..=30 {
        paint(&mut stage, "wall", number)?;
        for turn in 0..2 {
            stage.engine.control(views[turn], Camera::resume)?;
            stage.engine.control(views[1 - turn], Camera::pause)?;
            stage.frame()?;
        }
    }
    let counters = stage.engine.counters();
    assert_eq!(
        (counters.waits, counters.upload.uploads),
        (0, 30),
        "the second camera redraws unchanged data"
    );
    assert!(counters.upload.orphans > 0, "every slot was busy");
    stage.flush()?;
    logs.iter().for_each(|log| assert_eq!(numbers(log), Vec::from_iter(1..=30)));
    stage.end()
}

fn uploads_do_not_pile_up_while_views_are_paused(on: On) -> Outcome {
    let (mut stage, view, log) = watched(on, 0, WhenFull::Wait)?;
    // Each draw's record takes 256 bytes.
    (0..16).try_for_each(|model| paint(&mut stage, &model.to_string(), 1))?;
    stage.frame()?;
    stage.engine.control(view, Camera::pause)?;
    let before = stage.engine.counters();
    assert_eq!(before.upload.bytes, 4096);
    for tick in 1..=10_000 {
        paint(&mut stage, &(tick % 16).to_string(), tick)?;
        stage.frame()?;
        assert_eq!(stage.engine.last_plan().writes().count(), 0);
    }
    assert_eq!(stage.engine.counters().upload_retained_bytes, before.upload_retained_bytes);
    stage.engine.control(view, Camera::resume)?;
    stage.frame()?;
    stage.flush()?;
    assert!(stage.engine.counters().upload.bytes <= 2 * 4096);
    assert_eq!(log.pictures()[1].get(4, 4), Some([(10_000 % 256) as u8, 0, 0, 255]));
    stage.end()
}

fn a_loss_ends_each_readback_once_and_the_next_frame_is_whole(on: On) -> Outcome {
    let (mut stage, view, log) = watched(on, 9, WhenFull::Wait)?;
    paint(&mut stage, "wall", 4)?;
    (0..2).try_for_each(|_| stage.frame().map(drop))?;
    stage.backend.lose_next = true;
    assert!(matches!(stage.frame(), Err(EngineError::Backend(_))));
    let endings: Vec<_> = log.take().into_iter().map(|(info, ending)| (info.number, ending)).collect();
    assert_eq!(endings, [1, 2, 3].map(|number| (number, Err("Lost".into()))));
    assert!(stage.engine.camera(view)?.is_alive());
    stage.frame()?;
    stage.flush()?;
    assert_eq!(numbers(&log), [4]);
    stage.end()
}
