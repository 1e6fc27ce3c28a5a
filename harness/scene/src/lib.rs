//! Scene files and model loaders.
//!
//! A [`Scene`] is checked whole when it is opened, events included. A [`Playback`] then drives an engine with it.
//!
//! ```
//! use viewproof_core::engine::Engine;
//! use viewproof_scene::{Playback, Scene};
//!
//! let scene = Scene::from_toml("[[view]]\nname = 'main'\nposition = [0, 1, 5]", ".")?;
//! let mut engine = Engine::new();
//! let opened = Playback::new(&scene, &mut engine).advance(&mut engine)?;
//! assert_eq!(engine.view_named("main"), Some(opened[0]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assets;
mod canvases;
mod cue;
mod error;
mod expect;
mod face;
mod file;
mod framing;
mod gaps;
mod gltf;
mod model_file;
mod playback;
mod reading;
mod streaming;
mod textures;
pub mod vector;
mod vox;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use viewproof_core::Size;
use viewproof_core::engine::{ClearMode, Engine};
use viewproof_core::model::{Model, Paint};
use viewproof_world::{Dimension, Dimensions};

use self::canvases::{CanvasDrawing, CanvasEdit};
use self::cue::{Cue, CueChange, ViewEdit};
pub use self::error::SceneError;
use self::error::{Result, ensure};
pub use self::expect::Expectation;
#[doc(hidden)]
pub use self::file::Survey;
use self::file::Syntax;
pub use self::file::json_schema;
use self::gaps::{Allowed, Gap};
pub use self::playback::Playback;
use self::streaming::SceneWorld;

const DEFAULT_SIZE: [u32; 2] = [640, 360];
const TURNTABLE_FRAMES: u32 = 120;
const MAX_FRAMES: u32 = 10_000_000;
const MAX_VIEWS: usize = 1024;
const MAX_PIXELS: usize = 1 << 28;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);

/// What a path holds, by its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub enum InputKind {
    /// `.toml` or `.json`.
    Scene,
    /// `.gltf`, `.glb`, `.vrm` or `.vox`.
    Model,
}

impl InputKind {
    /// `None` for any other extension.
    pub fn of(path: &Path) -> Option<Self> {
        match reading::extension(path).as_str() {
            "toml" | "json" => Some(Self::Scene),
            "gltf" | "glb" | "vrm" | "vox" => Some(Self::Model),
            _ => None,
        }
    }
}

/// Changes to make to an input as it is opened.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The number of frames, in place of the scene's.
    pub frames: Option<u32>,
    /// The starting size of every view that has a target of its own.
    pub size: Option<Size>,
    /// For a model file, the name or index of an animation to play.
    pub animation: Option<String>,
    /// The `host:port` of a server whose world takes the place of the scene's own.
    pub server: Option<String>,
    /// How long a view may get no nearer to having its world before it fails. The default is 15 seconds.
    pub timeout: Option<Duration>,
    /// Carries each view that has `look_at`, or a model's `main`, once around that point in the course of the frames.
    /// An input of one frame then has 120.
    pub turntable: bool,
    /// More words for the scene's `allow`. A model file has no other way to them.
    pub allow: Vec<String>,
}

/// Models, views and events, with every file that they name loaded.
#[derive(Clone, Debug)]
pub struct Scene {
    frames: u32,
    fps: f64,
    targets: Vec<(String, Size)>,
    windows: Vec<(String, Size)>,
    /// In order of frame.
    cues: Vec<Cue>,
    expectations: Vec<Expectation>,
    world: Option<SceneWorld>,
    gaps: Vec<Gap>,
    allowed: Allowed,
    /// The gaps that are not allowed.
    warnings: Vec<String>,
    turntable: bool,
    /// For messages.
    file: PathBuf,
}

impl Scene {
    fn empty() -> Self {
        Self {
            frames: 1,
            fps: 60.0,
            targets: Vec::new(),
            windows: Vec::new(),
            cues: Vec::new(),
            expectations: Vec::new(),
            world: None,
            gaps: Vec::new(),
            allowed: Allowed::default(),
            warnings: Vec::new(),
            turntable: false,
            file: "scene text".into(),
        }
    }

    /// Opens a scene file, or a model file with a view that frames it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, SceneError> {
        Self::open_with(path, &Options::default())
    }

    /// Opens a scene file or a model file, with changes.
    pub fn open_with(path: impl AsRef<Path>, options: &Options) -> Result<Self, SceneError> {
        let path = path.as_ref();
        let load = || match InputKind::of(path)
            .ok_or("it must be a scene (.toml, .json) or a model (.gltf, .glb, .vrm, .vox)")?
        {
            InputKind::Scene => read_scene(path, options),
            InputKind::Model if options.server.is_some() => {
                Err("a server's world needs a scene with a view, not a model".into())
            }
            InputKind::Model => framing::scene_of(
                &path.file_stem().unwrap_or_default().to_string_lossy(),
                assets::read_model(path)?,
                options,
            ),
        };
        load()
            .and_then(|scene| Self { file: path.into(), ..scene }.checked(options))
            .map_err(|flaw| flaw.in_file(path))
    }

    /// Reads a scene from TOML text. Its paths are relative to `folder`.
    pub fn from_toml(text: &str, folder: impl AsRef<Path>) -> Result<Self, SceneError> {
        let options = Options::default();
        let scene = file::load(text, Syntax::Toml, folder.as_ref(), &options)
            .and_then(|scene| scene.checked(&options));
        scene.map_err(|flaw| flaw.in_file("scene text".as_ref()))
    }

    /// How many frames it has.
    pub fn frames(&self) -> u32 {
        self.frames
    }

    /// Frames in a second.
    pub fn fps(&self) -> f64 {
        self.fps
    }

    /// Each view that it opens, with its first size.
    pub fn views(&self) -> impl Iterator<Item = (&str, Size)> {
        self.cues.iter().filter_map(|cue| match &cue.change {
            CueChange::View(state, ViewEdit::Open) => Some((&*state.name, state.settings.size)),
            _ => None,
        })
    }

    /// The name of each view and window, once.
    #[doc(hidden)]
    pub fn picture_names(&self) -> BTreeSet<&str> {
        self.views().map(|(name, _)| name).chain(self.windows.iter().map(|(name, _)| &**name)).collect()
    }

    /// What it has that its pictures lack, such as an extension of glTF or a glyph, less what it allows.
    ///
    /// Each of these fails a check or a snapshot of the scene.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Returns the message with the way to accept it, unless `allow` has this name.
    #[doc(hidden)]
    pub fn objection(&self, name: &str, message: &dyn Display) -> Option<String> {
        self.allowed.objection(name, message)
    }

    /// Names the first event that lies past the last frame, and says how many do.
    #[doc(hidden)]
    pub fn late_events(&self) -> Option<(&str, usize)> {
        let late = &self.cues[self.cues.partition_point(|cue| cue.frame <= self.frames)..];
        Some((&late.first()?.place, late.chunk_by(|a, b| a.place == b.place).count()))
    }

    /// The file that it was opened from.
    #[doc(hidden)]
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// What it says should happen.
    pub fn expectations(&self) -> &[Expectation] {
        &self.expectations
    }

    /// Its world's dimensions, if it has a world.
    pub fn dimensions(&self) -> Option<&Dimensions> {
        self.world.as_ref().map(|world| &world.dimensions)
    }

    /// Whether some picture is drawn from another view's or another frame's.
    #[doc(hidden)]
    pub fn reads_pictures(&self) -> bool {
        let shows_a_view = |drawing: &CanvasDrawing| matches!(drawing, CanvasDrawing::Rectangle(item) if matches!(item.paint, Some(Paint::View(_) | Paint::PreviousView(_))));
        self.cues.iter().any(|cue| match &cue.change {
            CueChange::Model { state, .. } => state.shows_a_view,
            CueChange::Canvas(_, edit) => match &**edit {
                CanvasEdit::Items(drawings) => drawings.iter().any(shows_a_view),
                CanvasEdit::Item(_, drawing) => shows_a_view(drawing),
                _ => false,
            },
            CueChange::View(state, _) => {
                state.window.is_some() || state.settings.taa || state.settings.clear != ClearMode::Always
            }
            _ => false,
        })
    }

    /// Whether each view gives the same picture when no other is drawn.
    #[doc(hidden)]
    pub fn views_stand_alone(&self) -> bool {
        let is_tied = |cue: &Cue| matches!(&cue.change, CueChange::View(state, _) if state.parent.is_some() || state.target.is_some());
        !self.reads_pictures() && !self.cues.iter().any(is_tied)
    }

    /// The number of pixels, with each view at its largest.
    fn pixels(&self) -> usize {
        let mut views = BTreeMap::new();
        for cue in &self.cues {
            if let CueChange::View(state, _) = &cue.change {
                let largest = views.entry(&state.name).or_insert(0);
                *largest = state.settings.size.area().max(*largest);
            }
        }
        self.targets.iter().chain(&self.windows).map(|(_, size)| size.area()).chain(views.into_values()).sum()
    }

    /// Plays every cue on an engine that draws nothing, so that a bad event is refused before the first frame.
    fn checked(mut self, options: &Options) -> Result<Self> {
        let has_view = self.cues.iter().any(|cue| matches!(cue.change, CueChange::View(..)));
        ensure!(has_view, "the scene has no [[view]], so there is nothing to draw");
        let has_pivot = |cue: &Cue| matches!(&cue.change, CueChange::View(state, _) if state.pivot.is_some());
        self.turntable = options.turntable;
        ensure!(
            !self.turntable || self.cues.iter().any(has_pivot),
            "a turntable goes around what a view looks at: give a view `look_at`"
        );
        self.frames = options.frames.unwrap_or(if self.turntable && self.frames == 1 {
            TURNTABLE_FRAMES
        } else {
            self.frames
        });
        ensure!(
            (1..=MAX_FRAMES).contains(&self.frames),
            "`frames` must be from 1 to {MAX_FRAMES}, not {}",
            self.frames
        );
        let pixels = self.pixels();
        ensure!(
            pixels <= MAX_PIXELS,
            "its views, targets and windows have {pixels} pixels together, and the limit is {MAX_PIXELS}"
        );
        self.allowed.0.extend(options.allow.iter().cloned());
        self.gaps.extend(gaps::canvases_on_headsets(&self.cues));
        self.warnings = self.gaps.iter().filter_map(|gap| self.objection(&gap.name, &gap.message)).collect();
        let mut engine = Engine::new();
        Playback::new(&self, &mut engine).apply_through(u32::MAX, &mut engine)?;
        Ok(self)
    }
}

/// Loads a `.gltf`, `.glb`, `.vrm` or `.vox` file, and says what it has that its picture will lack.
pub fn load_model_with_warnings(path: impl AsRef<Path>) -> Result<(Model, Vec<String>), SceneError> {
    let file = assets::read_model(path.as_ref()).map_err(|flaw| flaw.in_file(path.as_ref()))?;
    Ok((file.model, file.gaps.into_iter().map(|gap| gap.message).collect()))
}

/// Loads a `.vox` file or a scene's `[world]`, for a server. The scene need not have a view.
pub fn load_world(path: impl AsRef<Path>) -> Result<Dimensions, SceneError> {
    let path = path.as_ref();
    let load = || match InputKind::of(path) {
        Some(InputKind::Scene) => {
            Ok(read_scene(path, &Options::default())?.world.ok_or("the scene has no [world]")?.dimensions)
        }
        _ if reading::extension(path) == "vox" => {
            Ok([(Dimension::DEFAULT_NAME.into(), assets::read_dimension(path)?)].into())
        }
        _ => Err("a world must be a .vox file, or a scene with a [world]".into()),
    };
    load().map_err(|flaw: error::Flaw| flaw.in_file(path))
}

fn read_scene(path: &Path, options: &Options) -> Result<Scene> {
    let text = reading::read_text(path)?;
    file::load(&text, Syntax::of(path), path.parent().unwrap_or(path), options)
}
