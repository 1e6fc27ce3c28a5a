//! Pieces of scene text, and a way to play them.

use std::path::Path;

use viewproof::backend::Backend;
use viewproof::output::Picture;
use viewproof::{Error, Run, Scene, SceneFrame};

use super::On;
use super::late::Late;

/// A view that sees two units each way. Views in different booths see different models.
pub fn view(name: &str, booth: usize, keys: &str) -> String {
    let size = if keys.contains("size") { "" } else { "size = [8, 8]" };
    format!(
        "[[view]]\nname = '{name}'\nposition = [{}, 0, 0]\northo_height = 2\nfar = 50\n{size}\n{keys}\n",
        100 * booth
    )
}

/// An unlit square that fills a square view in its booth.
pub fn square(name: &str, booth: usize, keys: &str) -> String {
    let position =
        if keys.contains("position") { String::new() } else { format!("position = [{}, 0, 0]", 100 * booth) };
    format!(
        "[[model]]\nname = '{name}'\npositions = [[-1, -1, -1], [1, -1, -1], [1, 1, -1], [-1, 1, -1]]\n\
         indices = [0, 1, 2, 0, 2, 3]\nuvs = [[0, 1], [1, 1], [1, 0], [0, 0]]\nunlit = true\n{position}\n{keys}\n"
    )
}

/// A ring, of radius 1 around Z.
pub fn entity(name: &str, keys: &str) -> String {
    format!("[[entity]]\nname = '{name}'\npath = {:?}\n{keys}\n", super::fixtures().join("assets/ring.glb"))
}

/// A view from above of the two units each way around a point.
pub fn map(name: &str, [x, z]: [i32; 2], keys: &str) -> String {
    let distance = if keys.contains("render_distance") { "" } else { "render_distance = 2" };
    let size = if keys.contains("size") { "" } else { "size = [8, 8]" };
    format!(
        "[[view]]\nname = '{name}'\nposition = [{x}, 70, {z}]\nrotation = [0, -90, 0]\northo_height = 4\n{size}\n{distance}\n{keys}\n"
    )
}

/// An endless floor that shows its full colour.
pub fn floor(color: [u8; 3]) -> String {
    format!("{{ from = [-99999, 0, -99999], to = [99999, 0, 99999], block = 'lamp', color = {color:?} }}")
}

pub fn event(frame: u32, keys: &str) -> String {
    format!("[[event]]\nframe = {frame}\n{keys}\n")
}

/// Plays every frame, holds the scene's own counts, and asserts that nothing leaks.
pub fn play_in(on: On, folder: &Path, text: &str) -> Result<Vec<SceneFrame>, Error> {
    let (scene, mut backend) = (Scene::from_toml(text, folder)?, Late::new(on, 0)?);
    let (mut run, mut frames) = (Run::new(&scene), Vec::new());
    for number in 1..=scene.frames() {
        let frame = run.next_frame(&mut backend)?;
        for expected in scene.expectations().iter().filter(|expected| expected.frame() == number) {
            let picture = expected.view().and_then(|view| frame.picture(view));
            assert_eq!(expected.violation(run.engine(), picture), None, "in frame {number}");
        }
        frames.push(frame);
    }
    run.finish(&mut backend)?;
    assert_eq!(backend.live_resources(), 0, "resources leaked");
    Ok(frames)
}

pub fn play(on: On, text: &str) -> Result<Vec<SceneFrame>, Error> {
    play_in(on, &super::fixtures(), text)
}

pub fn count(picture: Option<&Picture>, color: [u8; 4]) -> usize {
    picture.into_iter().flat_map(Picture::pixels).filter(|pixel| **pixel == color).count()
}

pub fn pixel(frame: &SceneFrame, view: &str, [x, y]: [u32; 2]) -> Option<[u8; 4]> {
    frame.picture(view)?.get(x, y)
}

/// For each frame, the first view's velocity or distance field, row by row.
pub fn floats(on: On, text: &str) -> Result<Vec<Vec<[f32; 4]>>, Error> {
    let (scene, mut backend) = (Scene::from_toml(text, super::fixtures())?, Late::new(on, 0)?);
    let mut run = Run::new(&scene);
    let next = |_| {
        let view = run.next_frame(&mut backend)?.views.remove(0);
        let image = view.velocity.or(view.distance_field).expect("the view draws floats");
        Ok(backend.read_image(image)?.into_floats().expect("they are floats"))
    };
    (0..scene.frames()).map(next).collect()
}

pub fn middle(frame: &SceneFrame, view: &str) -> Option<[u8; 4]> {
    frame
        .picture(view)
        .and_then(|picture| picture.get(picture.size().width() / 2, picture.size().height() / 2))
}

/// For each frame, the first letter of the view's middle colour, or `-` if it gave no picture.
pub fn story(frames: &[SceneFrame], view: &str) -> String {
    let letter = |frame| match middle(frame, view) {
        None => '-',
        Some([255, 0, 0, 255]) => 'r',
        Some([0, 255, 0, 255]) => 'g',
        Some([0, 0, 255, 255]) => 'b',
        Some([0, 0, 0, 255]) => '.',
        Some(_) => '?',
    };
    frames.iter().map(letter).collect()
}
