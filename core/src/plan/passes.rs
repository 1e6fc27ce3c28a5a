//! The kinds of pass. Each declares the images that it reads and writes.

use std::sync::Arc;

use super::{EffectPass, ImageId, MeshId, Step, TextureId};
use crate::model::{Filter, Topology};
use crate::{FogModel, Rect, ViewMatrices};

/// One step of a frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(
    clippy::large_enum_variant,
    reason = "most passes are scene passes, and a box would allocate in every frame"
)]
pub enum Pass {
    /// Draws triangles.
    Scene(ScenePass),
    /// Works out each pixel from other images.
    Effect(EffectPass),
    /// Copies a rectangle.
    Copy(CopyPass),
}

impl Pass {
    /// Which step of which view it is, unless it is a copy.
    pub fn step(&self) -> Option<&Step> {
        match self {
            Self::Scene(ScenePass { step, .. }) | Self::Effect(EffectPass { step, .. }) => Some(step),
            Self::Copy(_) => None,
        }
    }

    /// The images that it reads.
    pub fn inputs(&self) -> Vec<ImageId> {
        match self {
            Self::Scene(scene) => scene.inputs().collect(),
            Self::Effect(effect) => effect.inputs.clone(),
            Self::Copy(copy) => vec![copy.from],
        }
    }

    /// The image and the part of it that it writes, apart from any id and depth planes.
    pub fn output(&self) -> Option<(ImageId, Rect)> {
        match self {
            Self::Scene(scene) => Some((scene.target?, scene.rect)),
            Self::Effect(effect) => Some((effect.target, effect.rect)),
            Self::Copy(copy) => Some((copy.to, Rect::whole(copy.rect.size))),
        }
    }

    /// The id and depth planes that it writes.
    pub fn surfaces(&self) -> Option<ImageId> {
        if let Self::Scene(scene) = self { scene.surfaces } else { None }
    }
}

/// Copies a rectangle of one colour image into the whole of another.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CopyPass {
    /// An RGBA colour image.
    pub from: ImageId,
    /// The part of it to copy.
    pub rect: Rect,
    /// An image of the rectangle's size.
    pub to: ImageId,
    /// Whether alpha must be set to 255, because the source may hold less.
    pub force_opaque: bool,
}

/// What lies behind everything that a view draws.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Backdrop {
    /// Linear and premultiplied.
    Color([f32; 4]),
    /// A colour image of the view's size.
    Image(ImageId),
}

/// How blended surfaces are put in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transparency {
    /// The alpha and fluid layers each have their own colour and depth, and are composited by depth.
    #[default]
    Layers,
    /// All blended triangles are drawn far to near, in one layer that writes no depth.
    Sorted,
}

/// Draws the diffuse, alpha and fluid layers, composites them, and encodes the result.
///
/// The layers' own colour and depth last only for the pass, so they have no handles.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScenePass {
    /// Which pass of which view it is.
    pub step: Step,
    /// An RGBA colour image. With none, only the id and depth planes are drawn.
    pub target: Option<ImageId>,
    /// The part of the target to write. Every pixel of it is replaced.
    pub rect: Rect,
    /// What shows where nothing opaque is drawn.
    pub backdrop: Backdrop,
    /// Where to write the id and depth planes, if they are wanted.
    pub surfaces: Option<ImageId>,
    /// In scene order. Those that are not blended make the diffuse layer, with the depth test "greater".
    pub draws: Vec<Draw>,
    /// Where its [`ViewRecord`](super::ViewRecord) lies in the frame data, unless no draw needs one.
    pub record_offset_bytes: Option<u32>,
    /// How fog grows with distance.
    pub fog: FogModel,
    /// The id and depth planes of each shadow cascade, near to far. They take the directional light from lit draws.
    pub shadow_maps: Vec<ImageId>,
    /// Whether coverage and depth are found at the four standard sample positions, with one colour for each pixel
    /// of a triangle. The backdrop is then a colour, and at most one layer is blended. Ids and depth stay the centre's.
    pub multisampled: bool,
    /// Whether the blended layers write depth.
    pub transparency: Transparency,
    /// The alpha layer and the fluid layer, each far to near, with the depth test "greater or equal".
    pub layers: [Vec<BlendedRun>; 2],
    /// What it is seen through, if it draws a 3D scene, even an empty one. The records already hold all that drawing needs of it.
    pub camera: Option<ViewMatrices>,
}

impl ScenePass {
    /// The images that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = ImageId> {
        let backdrop = if let Backdrop::Image(image) = self.backdrop { Some(image) } else { None };
        let shown =
            |draw: &Draw| if let Some(Source::View(image, _)) = draw.paint { Some(image) } else { None };
        backdrop
            .into_iter()
            .chain(self.draws.iter().filter_map(shown))
            .chain(self.shadow_maps.iter().copied())
    }
}

/// Elements in the plan's frame data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// Where the first one starts.
    pub offset_bytes: u32,
    /// How many there are.
    pub count: u32,
}

/// Where a draw's triangles come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Geometry {
    /// Gives the indices. With none, each three vertices make a triangle.
    pub mesh: Option<MeshId>,
    /// [`Vertex`](crate::model::Vertex) values that take the place of the mesh's own.
    pub vertices: Option<Span>,
    /// How many triangles there are.
    pub triangles: u32,
}

/// What a draw samples for its base colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Source {
    /// A texture, with straight alpha.
    Texture(TextureId),
    /// A view's picture, with premultiplied alpha, read with [`Sampler::for_view`](crate::model::Sampler::for_view).
    View(ImageId, Filter),
}

/// One mesh with one material, in one view.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draw {
    /// The model's key, for messages.
    pub model: Arc<str>,
    /// Its triangles.
    pub geometry: Geometry,
    /// Where its [`DrawRecord`](super::DrawRecord) lies in the frame data. A multiple of 256.
    pub record_offset_bytes: u32,
    /// Multiplies the colour.
    #[doc(alias("base_color_texture", "albedo"))]
    pub paint: Option<Source>,
    /// Multiplies the emissive light.
    pub emissive_texture: Option<TextureId>,
    /// Whether it is drawn through [`BlendedRun`]s. A pixel with no alpha is then discarded.
    pub blended: bool,
    /// Whether a pixel with less alpha than the record's cutoff is discarded.
    pub masked: bool,
    /// Whether an opaque draw only hides what is behind it, and leaves transparent black.
    pub holdout: bool,
    /// Whether light applies.
    pub lit: bool,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether clockwise is the front, as it is under a negative scale.
    pub mirrored: bool,
    /// What its triangles stand for. A line or a point has become two.
    pub topology: Topology,
}

/// Blended triangles of one draw that follow each other in a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlendedRun {
    /// An index into the pass's draws.
    pub draw: usize,
    /// The triangles' numbers in that draw, as `u32`.
    pub triangles: Span,
}
