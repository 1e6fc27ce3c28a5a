//! The memory that drawing and judging take, worked out before it is taken.

use viewproof_core::backend::{ImageData, Surface};
use viewproof_core::plan::{Creation, FramePlan, ImageFormat, ImageId, Pass, ScenePass, Source};

use super::Store;
use crate::scene::image::Image;
use crate::scene::shading::builtin::BuiltIn;

const COLOR_BYTES: usize = 4;
const FLOATS_BYTES: usize = 16;
/// A texel in linear light.
const TEXEL_BYTES: usize = 8;
/// The two ends of a pixel's range, and its marks.
const RANGE_BYTES: usize = 2 * COLOR_BYTES + 1;
/// Its record and its places in the tiles' lists, which grow by doubling.
const BINNED_TRIANGLE_BYTES: usize = 80;
const PROJECTED_VERTEX_BYTES: usize = 16;

/// What the plan's creations will hold.
pub(crate) fn to_create(plan: &FramePlan) -> u64 {
    let bytes = |creation: &Creation| match creation {
        Creation::Image(_, image) => match image.format {
            ImageFormat::Surfaces => size_of::<Surface>() * image.size.area(),
            ImageFormat::Floats => FLOATS_BYTES * image.size.area(),
            _ => COLOR_BYTES * image.size.area(),
        },
        Creation::Texture(_, texture) => texture
            .levels()
            .iter()
            .map(|level| TEXEL_BYTES * ((level.width + 2) * (level.height + 2)) as usize)
            .sum(),
        Creation::Buffer(_, bytes) => *bytes,
        _ => 0,
    };
    plan.creations.iter().map(bytes).sum::<usize>() as u64
}

/// What a pass takes while it runs. Its target may be shared with a copy, and then needs new pixels.
pub(crate) fn to_draw(pass: &Pass, store: &Store) -> u64 {
    let target = pass.output().map_or(0, |(image, _)| area(image, store));
    let own = match pass {
        Pass::Scene(scene) => {
            let samples = if scene.multisampled { 4 * COLOR_BYTES * scene.rect.size.area() } else { 0 };
            samples + geometry(scene, store)
        }
        _ => 0,
    };
    (COLOR_BYTES * target + own) as u64
}

/// What the verdict on a pass takes, with the diagnosis of a failure.
pub(crate) fn to_judge(pass: &Pass, keeps_planes: bool, store: &Store) -> u64 {
    let bytes = match pass {
        Pass::Scene(scene) => {
            // A diagnosis draws the ids, and bounds the scene again without one model.
            let ranges = RANGE_BYTES * if scene.multisampled { 6 } else { 2 };
            let planes = size_of::<Surface>() * if keeps_planes { 5 } else { 1 };
            (ranges + planes) * scene.rect.size.area() + 3 * geometry(scene, store)
        }
        Pass::Effect(effect) => {
            let writes_floats = matches!(store.images.get(effect.target), Ok(Image::Floats(..)));
            (RANGE_BYTES + if writes_floats { 2 * FLOATS_BYTES } else { 0 }) * effect.rect.size.area()
        }
        _ => 0,
    };
    bytes as u64
}

/// The verdict's own copy of an input.
pub(crate) fn of_input(data: &ImageData) -> u64 {
    let per_pixel = match data {
        ImageData::Color(_) => COLOR_BYTES + TEXEL_BYTES,
        ImageData::Surfaces(..) => size_of::<Surface>(),
        _ => FLOATS_BYTES,
    };
    (per_pixel * data.size().area()) as u64
}

/// A copy of an image, for its reader.
pub(crate) fn to_read(image: &Image) -> u64 {
    let bytes = match image {
        Image::Color(image) => size_of_val(&image.color.pixels[..]),
        Image::Surfaces(_, surfaces) => size_of_val(&surfaces[..]),
        Image::Floats(_, floats) => size_of_val(&floats[..]),
    };
    bytes as u64
}

fn area(image: ImageId, store: &Store) -> usize {
    store.images.get(image).map_or(0, |image| image.size().area())
}

/// Projecting and binning, and the texels of the views that it shows.
fn geometry(scene: &ScenePass, store: &Store) -> usize {
    let mut shown = Vec::new();
    let of_draws = scene.draws.iter().map(|draw| {
        if let Some(Source::View(image, filter)) = draw.paint {
            shown.push((image, filter as u8));
        }
        let resident = draw.geometry.mesh.and_then(|mesh| store.meshes.get(mesh).ok());
        let resident = resident.map_or(&[][..], |stored| stored.mesh.vertices());
        let vertices = draw.geometry.vertices.map_or(resident.len(), |span| span.count as usize);
        2 * size_of::<BuiltIn<'_>>()
            + PROJECTED_VERTEX_BYTES * vertices.next_multiple_of(16)
            + BINNED_TRIANGLE_BYTES * draw.geometry.triangles as usize
    });
    let of_draws: usize = of_draws.sum();
    shown.sort_unstable();
    shown.dedup();
    of_draws + shown.into_iter().map(|(image, _)| TEXEL_BYTES * area(image, store)).sum::<usize>()
}
