//! What a view is, apart from its camera.

use super::{TargetId, ViewId};
use crate::fault::{Invalid, require};
use crate::model::Layer;
use crate::plan::Transparency;
use crate::viewports::UpdateMode;
use crate::{FogModel, Rect, Size};

/// How far a view draws terrain, in chunks of 16 units along X and Z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RenderDistance(u32);

impl Default for RenderDistance {
    fn default() -> Self {
        Self(8)
    }
}

impl RenderDistance {
    /// The side of a chunk, in world units.
    pub const CHUNK_SIDE: u32 = 16;

    /// From 2 to 32.
    pub fn new(chunks: u32) -> Result<Self, Invalid> {
        require!((2..=32).contains(&chunks), "the render distance must be from 2 to 32 chunks, not {chunks}");
        Ok(Self(chunks))
    }

    /// In chunks.
    pub fn chunks(self) -> u32 {
        self.0
    }
}

/// When a view clears its rectangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClearMode {
    /// Before each draw.
    #[default]
    Always,
    /// It draws over what the target holds.
    Never,
    /// Before its next draw, and then never.
    NextFrame,
}

/// Which layers a view draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stages(u8);

impl Stages {
    /// Every layer.
    pub const ALL: Self = Self(u8::MAX);

    /// Whether the layer is drawn.
    pub fn contains(self, layer: Layer) -> bool {
        self.0 & 1 << layer as u8 != 0
    }
}

impl FromIterator<Layer> for Stages {
    fn from_iter<I: IntoIterator<Item = Layer>>(layers: I) -> Self {
        Self(layers.into_iter().fold(0, |bits, layer| bits | 1 << layer as u8))
    }
}

/// Everything about a view but its name and its camera.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ViewSettings {
    /// A view with no area is skipped.
    pub size: Size,
    /// A render target to share, with the column and row of the view's top left corner in it.
    pub shared_target: Option<(TargetId, [u32; 2])>,
    /// Linear, with straight alpha. As a texture the view keeps its transparency.
    pub background: [f32; 4],
    /// When it clears.
    pub clear: ClearMode,
    /// When it draws.
    pub update: UpdateMode,
    /// Children draw before their parent.
    pub parent: Option<ViewId>,
    /// Whether the host shows it on a screen. The player's view always is on one.
    pub on_screen: bool,
    /// A hidden view does not draw, and keeps its update mode.
    pub hidden: bool,
    /// Which layers it draws.
    pub stages: Stages,
    /// How blended surfaces are put in order.
    pub transparency: Transparency,
    /// How far it draws terrain.
    pub render_distance: RenderDistance,
    /// How fog grows, up to the render distance.
    pub fog: FogModel,
    /// Linear. With none, fog has the background's colour.
    pub fog_color: Option<[f32; 3]>,
    /// Whether it also draws the id and depth planes.
    pub surfaces: bool,
}

impl ViewSettings {
    /// A view with its own target, on black, that draws when something uses it.
    pub fn new(size: Size) -> Self {
        Self {
            size,
            shared_target: None,
            background: [0.0, 0.0, 0.0, 1.0],
            clear: ClearMode::default(),
            update: UpdateMode::default(),
            parent: None,
            on_screen: false,
            hidden: false,
            stages: Stages::ALL,
            transparency: Transparency::default(),
            render_distance: RenderDistance::default(),
            fog: FogModel::None,
            fog_color: None,
            surfaces: false,
        }
    }

    pub(super) fn rect(&self) -> Rect {
        let [x, y] = self.shared_target.map_or([0, 0], |(_, origin)| origin);
        Rect { x, y, size: self.size }
    }

    pub(super) fn premultiplied_background(&self) -> [f32; 4] {
        let [r, g, b, a] = self.background;
        [r * a, g * a, b * a, a]
    }

    /// Whether a view that goes from `old` to these must start afresh.
    pub(super) fn rebuilds(&self, old: &Self) -> bool {
        (self.size, self.shared_target, self.render_distance)
            != (old.size, old.shared_target, old.render_distance)
    }
}
