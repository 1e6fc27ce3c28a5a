//! Whatever features a user's build has, the reference draws the approved snapshots byte for byte.

use std::error::Error;
use std::path::Path;
use std::sync::mpsc::channel;

use viewproof_core::engine::{Engine, Subscription};
use viewproof_core::output::{Readout, WhenFull};
use viewproof_reference::Reference;
use viewproof_scene::{Playback, Scene};

/// Returns how many pictures it compared.
fn compare(path: &Path) -> Result<usize, Box<dyn Error>> {
    let (scene, mut engine, mut reference) = (Scene::open(path)?, Engine::new(), Reference::new());
    let (mut playback, (sender, pictures), mut count) = (Playback::new(&scene, &mut engine), channel(), 0);
    let stem = path
        .file_name()
        .ok_or("it is a file")?
        .to_string_lossy()
        .replace(".toml", "")
        .replace(".json", "+json");
    for frame in 1..=scene.frames() {
        for view in playback.advance(&mut engine)? {
            let sender = sender.clone();
            let subscription = Subscription::default().on_pixels(WhenFull::Wait, move |info, readout, _| {
                if let Readout::Pixels(pixels) = readout {
                    sender.send((info.view, pixels.to_picture())).expect("the test is listening");
                }
                Ok(())
            });
            engine.subscribe(view, subscription)?;
        }
        let seconds = playback.seconds();
        let report = engine.frame(&mut reference, &mut playback, seconds)?;
        engine.flush(&mut reference)?;
        for (id, picture) in pictures.try_iter() {
            let view = report.views.iter().find(|view| view.id == id).ok_or("it was drawn")?;
            let snapshot = path.with_file_name(format!("snapshots/{stem}@{}@{frame}.snap.png", view.name));
            assert!(
                image::open(&snapshot)?.into_rgba8().as_raw() == picture.pixels().as_flattened(),
                "{snapshot:?} differs"
            );
            count += 1;
        }
    }
    Ok(count)
}

#[test]
fn the_fixtures_match_their_snapshots() -> Result<(), Box<dyn Error>> {
    let mut count = 0;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures"))? {
        let path = entry?.path();
        count += if path.is_file() { compare(&path)? } else { 0 };
    }
    assert!(count > 50, "only {count} pictures were compared");
    Ok(())
}
