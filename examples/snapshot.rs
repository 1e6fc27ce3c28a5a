//! A snapshot test of a rendered view. It needs no GPU.

use viewproof::{Reference, Run, Scene, assert_picture_snapshot};

const SCENE: &str = r#"
background = [0.02, 0.02, 0.05]
view = [{ size = [160, 120], position = [0, 0, 2] }]

[[model]]
positions = [[-1, -0.8, 0], [1, -0.8, 0], [0, 0.9, 0]]
colors = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
unlit = true
"#;

#[test]
fn the_triangle_looks_as_it_was_approved() -> Result<(), viewproof::Error> {
    let frame = Run::new(&Scene::from_toml(SCENE, ".")?).next_frame(&mut Reference::new())?;
    assert_picture_snapshot!("triangle", frame.views[0].picture);
    Ok(())
}
