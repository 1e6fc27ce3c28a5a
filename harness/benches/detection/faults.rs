//! Mistakes that renderers make. Most are drawn by the device itself, from a scene that has the mistake in it.

use fastrand::Rng;
use toml::Value;
use viewproof::generated::{Corner, Generated, GeneratedModel};
use viewproof::glam::Vec3;
use viewproof::output::Picture;
use viewproof::srgb;

pub enum Fault {
    InScene(fn(&mut Generated, &mut Rng)),
    InPicture(fn(&Picture, &mut Rng) -> Picture),
}

use Fault::{InPicture, InScene};

pub const FAULTS: [(&str, Fault); 32] = [
    ("A model is missing", InScene(|scene, dice| one(scene, dice).triangles.clear())),
    ("A triangle is missing", InScene(drop_triangle)),
    ("Cracks", InScene(|scene, dice| one(scene, dice).triangles.iter_mut().for_each(pull_in))),
    (
        "Winding is reversed",
        InScene(|scene, dice| one(scene, dice).triangles.iter_mut().for_each(|corners| corners.reverse())),
    ),
    ("Back faces are not culled", InScene(|scene, _| set(scene, "double_sided", true))),
    ("A transform is stale", InScene(|scene, dice| scale(&mut one(scene, dice).keys, "position", 1.02))),
    ("The field of view is 1% out", InScene(|scene, _| scale(&mut scene.view, "fov", 1.01))),
    ("The near plane cuts", InScene(|scene, _| drop(scene.view.insert("near".into(), 3.into())))),
    ("Nearest for linear", InScene(|scene, _| set(scene, "filter", "nearest"))),
    ("No mip levels", InScene(|scene, _| set(scene, "mip", "none"))),
    ("Wrong wrap mode", InScene(|scene, _| set(scene, "wrap", "clamp"))),
    ("Wrong texture", InScene(|scene, _| set(scene, "texture", "checker.png"))),
    (
        "Textures are upside down",
        InScene(|scene, _| corners(scene, |corner| corner.uv[1] = 1.0 - corner.uv[1])),
    ),
    ("Half a texel out", InScene(|scene, _| corners(scene, |corner| corner.uv[0] += 0.5 / 64.0))),
    ("Vertex colours are lost", InScene(|scene, _| corners(scene, |corner| corner.color = [1.0; 4]))),
    (
        "Normals are inverted",
        InScene(|scene, _| corners(scene, |corner| corner.normal = corner.normal.map(|axis| -axis))),
    ),
    (
        "Normals are not interpolated",
        InScene(|scene, _| {
            triangles(scene, |corners| *corners = corners.map(|corner| with_normal(corner, corners[0])))
        }),
    ),
    (
        "A model is unlit",
        InScene(|scene, dice| drop(one(scene, dice).keys.insert("unlit".into(), true.into()))),
    ),
    (
        "The light is mirrored",
        InScene(|scene, _| {
            drop(scene.keys.insert("light".into(), toml::toml! { direction = [1, 3, -2] }.into()))
        }),
    ),
    ("Emission is lost", InScene(|scene, _| set(scene, "emissive", vec![0, 0, 0]))),
    ("The alpha mask is ignored", InScene(|scene, _| set(scene, "alpha_cutoff", 0))),
    ("Blending is off", InScene(|scene, _| set(scene, "layer", "diffuse"))),
    ("Alpha is applied twice", InScene(square_alpha)),
    ("Layers are in the wrong order", InScene(switch_transparency)),
    ("Upside down", InPicture(|picture, _| moved(picture, |x, y| [x, picture.size().height() - 1 - y]))),
    ("Shifted by a pixel", InPicture(|picture, _| moved(picture, |x, y| [x.saturating_sub(1), y]))),
    (
        "The last row repeats",
        InPicture(|picture, _| moved(picture, |x, y| [x, y.min(picture.size().height() - 2)])),
    ),
    ("A tile is misplaced", InPicture(misplace_tile)),
    ("One pixel is black", InPicture(blacken_pixel)),
    ("Red and blue are swapped", InPicture(|picture, _| recolored(picture, |[r, g, b, a]| [b, g, r, a]))),
    ("Gamma is missing", InPicture(|picture, _| curved(picture, srgb::to_linear))),
    ("Gamma is doubled", InPicture(|picture, _| curved(picture, srgb::from_linear))),
];

fn one<'a>(scene: &'a mut Generated, dice: &mut Rng) -> &'a mut GeneratedModel {
    let index = dice.usize(..scene.models.len());
    &mut scene.models[index]
}

/// Changes a key in each model that has it.
fn set(scene: &mut Generated, key: &str, value: impl Into<Value>) {
    let value = value.into();
    scene
        .models
        .iter_mut()
        .filter_map(|model| model.keys.get_mut(key))
        .for_each(|held| *held = value.clone());
}

fn scale(keys: &mut toml::Table, key: &str, factor: f64) {
    let numbers = match keys.get_mut(key) {
        Some(Value::Array(numbers)) => &mut numbers[..],
        one => one.map_or(&mut [][..], std::slice::from_mut),
    };
    numbers.iter_mut().for_each(|number| *number = (number.as_float().unwrap_or(0.0) * factor).into());
}

fn triangles(scene: &mut Generated, change: impl FnMut(&mut [Corner; 3])) {
    scene.models.iter_mut().flat_map(|model| &mut model.triangles).for_each(change);
}

fn corners(scene: &mut Generated, change: fn(&mut Corner)) {
    triangles(scene, |corners| corners.iter_mut().for_each(change));
}

fn with_normal(mut corner: Corner, of: Corner) -> Corner {
    corner.normal = of.normal;
    corner
}

fn drop_triangle(scene: &mut Generated, dice: &mut Rng) {
    let triangles = &mut one(scene, dice).triangles;
    triangles.remove(dice.usize(..triangles.len()));
}

/// Moves each corner a hundredth of the way to the middle.
fn pull_in(corners: &mut [Corner; 3]) {
    let middle = corners.iter().map(|corner| Vec3::from(corner.position)).sum::<Vec3>() / 3.0;
    corners
        .iter_mut()
        .for_each(|corner| corner.position = Vec3::from(corner.position).lerp(middle, 0.01).into());
}

fn square_alpha(scene: &mut Generated, _: &mut Rng) {
    for alpha in scene.models.iter_mut().filter_map(|model| model.keys.get_mut("color")?.get_mut(3)) {
        *alpha = alpha.as_float().unwrap_or(1.0).powi(2).into();
    }
}

fn switch_transparency(scene: &mut Generated, _: &mut Rng) {
    let other = if scene.view["transparency"].as_str() == Some("sorted") { "layers" } else { "sorted" };
    scene.view.insert("transparency".into(), other.into());
}

fn moved(picture: &Picture, from: impl Fn(u32, u32) -> [u32; 2]) -> Picture {
    Picture::from_fn(picture.size(), |x, y| {
        picture.get(from(x, y)[0], from(x, y)[1]).unwrap_or([0, 0, 0, 255])
    })
}

fn misplace_tile(picture: &Picture, dice: &mut Rng) -> Picture {
    let tile = [dice.u32(1..picture.size().width() / 8), dice.u32(..picture.size().height() / 8)];
    moved(picture, |x, y| if [x / 8, y / 8] == tile { [x - 8, y] } else { [x, y] })
}

fn blacken_pixel(picture: &Picture, dice: &mut Rng) -> Picture {
    let stuck = [dice.u32(..picture.size().width()), dice.u32(..picture.size().height())];
    moved(picture, |x, y| if [x, y] == stuck { [u32::MAX, 0] } else { [x, y] })
}

fn recolored(picture: &Picture, change: impl Fn([u8; 4]) -> [u8; 4]) -> Picture {
    Picture::from_fn(picture.size(), |x, y| change(picture.get(x, y).unwrap_or_default()))
}

fn curved(picture: &Picture, curve: fn(f64) -> f64) -> Picture {
    recolored(picture, |pixel| pixel.map(|level| (255.0 * curve(f64::from(level) / 255.0)).round() as u8))
}
