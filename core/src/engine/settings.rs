//! What a view is, apart from its camera.

use crate::buffers::BufferConfig;
use crate::extraction::Extractor;
use crate::fault::{Invalid, require};
use crate::ids::{TargetId, ViewId, WindowId};
use crate::math::size::SizeExt;
use crate::model::Layer;
use crate::plan::Transparency;
use crate::view::render_distance::RenderDistance;
use crate::viewports::UpdateMode;
use crate::{FogModel, Rect, Size};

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
pub struct Layers(u8);

impl Layers {
    /// Every layer.
    pub const ALL: Self = Self(u8::MAX);

    /// Whether the layer is drawn.
    pub fn contains(self, layer: Layer) -> bool {
        self.0 & 1 << layer as u8 != 0
    }
}

impl FromIterator<Layer> for Layers {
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
    pub layers: Layers,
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
    /// Whether it also draws the velocity plane.
    pub velocity: bool,
    /// Whether it also draws the distance field of its canvases' occluders.
    pub distance_field: bool,
    /// A window, and the part of it that the view is blitted into. That puts it on a screen.
    pub window: Option<(WindowId, Rect)>,
    /// Whether it draws the 3D scene, which also needs a camera.
    pub draw_3d: bool,
    /// Whether it draws its canvases, which also needs a single eye.
    pub draw_2d: bool,
    /// Canvases of this layer or lower lie behind the 3D scene.
    pub canvas_background: Option<i32>,
    /// Everything is drawn at the size divided by this, rounded down, and enlarged by nearest neighbour.
    pub pixel_scale: u32,
    /// The 3D scene is drawn at that size times this, from 0.1 to 2, and stretched with a bilinear filter.
    pub scale: f64,
    /// 1, or 4 for MSAA.
    pub msaa: u32,
    /// Whether the camera is jittered, and frames are blended over time.
    pub taa: bool,
    /// After how many frames the jitter repeats.
    pub jitter_period: u32,
    /// The shutter, as a share of a frame. [`ViewSettings::SHUTTER`] is the usual one.
    pub motion_blur: Option<f32>,
    /// Whether a crosshair marks its middle.
    pub crosshair: bool,
    /// A place to pick at in each frame, in pixels from the first eye's top left corner.
    pub pick: Option<[f64; 2]>,
    /// The linear colour of an outline around what is picked.
    pub pick_outline: Option<[f32; 3]>,
}

impl ViewSettings {
    /// The usual shutter for motion blur.
    pub const SHUTTER: f32 = 0.5;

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
            layers: Layers::ALL,
            transparency: Transparency::default(),
            render_distance: RenderDistance::default(),
            fog: FogModel::None,
            fog_color: None,
            surfaces: false,
            velocity: false,
            distance_field: false,
            window: None,
            draw_3d: true,
            draw_2d: true,
            canvas_background: None,
            pixel_scale: 1,
            scale: 1.0,
            msaa: 1,
            taa: false,
            jitter_period: Extractor::JITTER_PERIOD,
            motion_blur: None,
            crosshair: false,
            pick: None,
            pick_outline: None,
        }
    }

    /// All that can be checked without the engine.
    pub(super) fn validate(&self, eyes: u32) -> Result<(), Invalid> {
        let Self { background, pixel_scale, jitter_period, .. } = *self;
        require!(
            background.iter().all(|channel| channel.is_finite() && *channel >= 0.0) && background[3] <= 1.0,
            "a background must be finite and not negative, with an alpha of at most 1, not {background:?}"
        );
        for color in self.fog_color.into_iter().chain(self.pick_outline) {
            require!(
                color.iter().all(|channel| (0.0..=1.0).contains(channel)),
                "a colour must be from 0 to 1, not {color:?}"
            );
        }
        require!(pixel_scale > 0, "the pixel scale must be a whole number from 1, not {pixel_scale}");
        require!(jitter_period > 0, "the jitter period must be at least 1 frame, not {jitter_period}");
        let shutter = self.motion_blur.unwrap_or(0.0);
        require!((0.0..=1.0).contains(&shutter), "the shutter must be from 0 to 1, not {shutter}");
        require!(self.pick.iter().flatten().all(|at| at.is_finite()), "the place to pick at must be finite");
        self.buffer_config(eyes).map(drop)
    }

    /// One eye's share of the size.
    pub(super) fn eye_size(&self, eyes: u32) -> Size {
        self.rect().column(0, eyes).size
    }

    pub(super) fn buffer_config(&self, eyes: u32) -> Result<BufferConfig, Invalid> {
        BufferConfig::new(
            self.eye_size(eyes).map(|side| side / self.pixel_scale)?,
            eyes,
            self.scale,
            self.msaa,
        )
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
