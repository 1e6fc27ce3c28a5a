//! Scene files: from their tables and events to a list of cues.

mod canvases;
mod color;
mod entities;
mod events;
mod expectations;
mod format;
mod items;
mod models;
mod named;
mod parse;
mod schema;
mod survey;
mod tables;
mod view_effects;
mod views;
mod whole;
mod world;

use std::path::Path;
use std::sync::Arc;

use viewproof_core::camera::Aim;
use viewproof_core::model::Model;
use viewproof_core::private::loading;
use viewproof_core::{Outline, Size};
use viewproof_world::SharedStyle;

use self::canvases::{CanvasReader, Surroundings};
use self::entities::EntityReader;
use self::format::Exactly;
pub(crate) use self::models::clip_named;
use self::named::Named;
pub(crate) use self::parse::Syntax;
pub use self::schema::json_schema;
pub use self::survey::Survey;
use self::tables::{CameraTable, EventTable, ModelTable, SceneFile, ShaderPackTable, TargetTable, ViewTable};
use self::world::WorldReader;
use crate::assets::Assets;
use crate::canvases::CanvasEdit;
use crate::cue::{Cue, CueChange, ViewEdit};
use crate::error::{At, Result, ensure};
use crate::gaps::Allowed;
use crate::streaming::SceneWorld;
use crate::{DEFAULT_TIMEOUT, MAX_VIEWS, Options, Scene};

/// A model as the events so far have left it.
struct ModelReader {
    table: ModelTable,
    inline: Option<Model>,
    is_mounted: bool,
}

/// What a view's events share until one of them changes it, since either may be long.
#[derive(Clone, Default)]
struct SharedByEvents {
    aim: Option<Aim>,
    outlines: Option<Arc<[Outline]>>,
}

struct Reader {
    file: SceneFile,
    assets: Assets,
    models: Named<ModelReader>,
    views: Named<ViewTable>,
    /// For each view.
    shared: Vec<SharedByEvents>,
    /// For each view, the lights and the corners of occluders on its canvases.
    canvas_totals: Vec<[usize; 2]>,
    cameras: Named<CameraTable>,
    targets: Named<Size>,
    windows: Named<Size>,
    canvases: Named<CanvasReader>,
    packs: Named<ShaderPackTable>,
    world: WorldReader,
    entities: EntityReader,
    cues: Vec<Cue>,
}

pub(crate) fn load(text: &str, syntax: Syntax, folder: &Path, options: &Options) -> Result<Scene> {
    let mut file = parse::scene_file(text, syntax)?;
    let frames = file.frames.unwrap_or(1);
    let fps = file.fps.map_or(60.0, |fps| fps.0);
    ensure!(fps >= 1e-6, "`fps` must be above 0, not {fps}");
    ensure!(
        file.view.len() <= MAX_VIEWS,
        "the scene has {} views, and the limit is {MAX_VIEWS}",
        file.view.len()
    );
    ensure!(
        options.animation.is_none(),
        "a scene names its own animations, so one can only be chosen for a model file"
    );
    if let [only] = &mut file.view[..] {
        only.name.get_or_insert("main".into());
    }
    for view in file.view.iter_mut().filter(|view| view.target.is_none()) {
        view.size = options.size.map(|size| Exactly([size.width(), size.height()])).or(view.size);
    }
    let mut events = std::mem::take(&mut file.event).into_iter().zip(1..).collect::<Vec<_>>();
    let expects = std::mem::take(&mut file.expect);
    let changes_a_world = |(event, _): &(EventTable, _)| event.world.is_some() || event.blocks.is_some();
    let has_world = file.world.is_some() || !file.entity.is_empty() || events.iter().any(changes_a_world);
    let mut reader = Reader {
        world: WorldReader::new(options.server.is_some()),
        entities: EntityReader::new(std::mem::take(&mut file.entity))?,
        assets: Assets::new(folder),
        models: Named::new(
            "model",
            file.model
                .drain(..)
                .map(|table| (table.name.clone(), ModelReader { table, inline: None, is_mounted: true })),
        )?,
        shared: vec![SharedByEvents::default(); file.view.len()],
        canvas_totals: vec![[0; 2]; file.view.len()],
        views: Named::new("view", file.view.drain(..).map(|table| (table.name.clone(), table)))?,
        cameras: Named::new("camera", file.camera.drain(..).map(|table| (table.name.clone(), table)))?,
        targets: sizes("target", &file.target)?,
        windows: sizes("window", &file.window)?,
        canvases: Named::new(
            "canvas",
            file.canvas.iter().map(|table| (table.name.clone(), CanvasReader::default())),
        )?,
        packs: Named::new(
            "shader pack",
            file.shader_pack.drain(..).map(|table| (table.name.clone(), table)),
        )?,
        cues: Vec::new(),
        file,
    };
    reader.read_start()?;
    events.sort_by_key(|(event, _)| event.frame);
    for (event, number) in events {
        let frame = event.frame;
        let place = format!("event {number} (frame {frame})");
        let changes = reader.read_event(event).at(format_args!("{place}"))?;
        reader.cues.extend(changes.into_iter().map(|change| Cue { frame, place: place.clone(), change }));
    }
    let mut expectations = Vec::new();
    for (table, number) in expects.iter().zip(1..) {
        expectations.extend(reader.read_expect(table, frames).at(format_args!("expect {number}"))?);
    }
    let mut shared_style = SharedStyle::default();
    shared_style.lighting = reader.file.light.lighting()?;
    shared_style.models = reader.entities.models;
    let server = options.server.clone();
    let timeout = options.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let world = (has_world || server.is_some()).then_some(SceneWorld {
        dimensions: reader.world.dimensions,
        shared_style,
        server,
        timeout,
    });
    let targets = reader.targets.entries;
    let windows = reader.windows.entries;
    Ok(Scene {
        frames,
        fps,
        targets,
        windows,
        cues: reader.cues,
        expectations,
        world,
        gaps: reader.assets.into_gaps(),
        allowed: Allowed(reader.file.allow.into_iter().collect()),
        ..Scene::empty()
    })
}

fn sizes(kind: &'static str, tables: &[TargetTable]) -> Result<Named<Size>> {
    let sized = |TargetTable { name, size: Exactly([width, height]) }: &TargetTable| {
        Ok((Some(name.clone()), Size::new(*width, *height).at(format_args!("{kind} {name:?}"))?))
    };
    Named::new(kind, tables.iter().map(sized).collect::<Result<Vec<_>>>()?)
}

impl Reader {
    fn start_with(
        &mut self,
        place: String,
        change: impl FnOnce(&mut Self) -> Result<CueChange>,
    ) -> Result<()> {
        let change = change(self).at(format_args!("{place}"))?;
        self.cues.push(Cue { frame: 1, place, change });
        Ok(())
    }

    fn read_start(&mut self) -> Result<()> {
        if let Some(world) = self.file.world.take() {
            self.start_with("world".into(), |this| {
                this.world.read(&world, &mut this.assets)?;
                Ok(CueChange::Dimension(this.world.current.clone()))
            })?;
        }
        for (name, _) in &self.entities.tables.entries {
            ensure!(!self.models.has(name), "both a model and an entity are named {name:?}");
        }
        for (name, _) in &self.windows.entries {
            ensure!(!self.views.has(name), "both a view and a window are named {name:?}");
        }
        for (index, table) in std::mem::take(&mut self.file.canvas).into_iter().enumerate() {
            let changes = self.canvas(index, None, |canvas, around| canvas.overlay(table, around))?;
            self.cues.extend(changes.into_iter().map(|change| Cue {
                frame: 1,
                place: "canvases".into(),
                change,
            }));
        }
        for index in 0..self.packs.entries.len() {
            self.shader_pack(index)?;
        }
        let spawned = CueChange::Edits(self.entities.edits(&self.world, &mut self.assets)?);
        self.cues.push(Cue { frame: 1, place: "entities".into(), change: spawned });
        for index in 0..self.models.entries.len() {
            self.start_with(format!("model {:?}", self.models.entries[index].0), |this| {
                this.model(index, true)
            })?;
        }
        for index in 0..self.cameras.entries.len() {
            self.cues.push(Cue { frame: 1, place: "cameras".into(), change: self.camera(index)? });
        }
        // A parent may come later in the file, so all views open before any is configured.
        for edit in [ViewEdit::Open, ViewEdit::Set { aim: false, update: true, clear: true }] {
            for index in 0..self.views.entries.len() {
                self.start_with(format!("view {:?}", self.views.entries[index].0), |this| {
                    this.view(index, edit)
                })?;
            }
        }
        Ok(())
    }

    fn model(&mut self, index: usize, remount: bool) -> Result<CueChange> {
        let (_, ModelReader { table, .. }) = &self.models.entries[index];
        for view in table.marked_by.iter().flatten().map(String::as_str).chain(table.shown_view()) {
            self.views.index(view)?;
        }
        if let Some(other) = &table.instance_of {
            ensure!(self.models.index(other)? < index, "`instance_of` must name an earlier model");
        }
        let (name, ModelReader { table, inline, .. }) = &mut self.models.entries[index];
        let state = table.state(name, table.subject(inline, &mut self.assets)?, &self.file.light)?;
        Ok(CueChange::Model { state: state.into(), remount })
    }

    fn view(&mut self, index: usize, edit: ViewEdit) -> Result<CueChange> {
        let (name, table) = &self.views.entries[index];
        table
            .follow
            .as_deref()
            .filter(|name| !self.entities.tables.has(name))
            .map(|model| self.models.index(model))
            .transpose()?;
        table.parent.as_deref().map(|view| self.views.index(view)).transpose()?;
        table.target.as_deref().map(|target| self.targets.index(target)).transpose()?;
        let aim = self.shared[index].aim.take().map_or_else(|| table.aim(), Ok)?;
        self.shared[index].aim = Some(aim.clone());
        let mut state =
            table.state(name, aim, self.file.background, self.world.style(table, &mut self.assets)?)?;
        state.window.as_ref().map(|(window, _)| self.windows.index(window)).transpose()?;
        state.effects = self.effects(index, state.settings.size)?;
        if let Some((_, (target, [x, _]))) = state.effects.headset.zip(state.target.as_ref()) {
            let eye = state.settings.size.width();
            let room = self.targets.entries[self.targets.index(target)?].1;
            ensure!(
                x.saturating_add(2 * eye) <= room.width(),
                "its headset's two eyes, each {eye} wide, do not fit side by side in the {room} target {target:?}"
            );
        }
        Ok(CueChange::View(state.into(), edit))
    }

    fn camera(&self, index: usize) -> Result<CueChange> {
        let (name, table) = &self.cameras.entries[index];
        Ok(CueChange::Camera(index, table.camera().at(format_args!("camera {name:?}"))?))
    }

    /// Changes a canvas, which until now has counted towards the limits of the view `counted_in`.
    fn canvas(
        &mut self,
        index: usize,
        counted_in: Option<usize>,
        change: impl FnOnce(&mut CanvasReader, &mut Surroundings<'_>) -> Result<Vec<CanvasEdit>>,
    ) -> Result<Vec<CueChange>> {
        let (name, canvas) = &mut self.canvases.entries[index];
        if let Some(totals) = counted_in.map(|view| &mut self.canvas_totals[view]) {
            for (total, own) in totals.iter_mut().zip(canvas.totals()) {
                *total -= own;
            }
        }
        let mut around = Surroundings { name, assets: &mut self.assets, views: &self.views };
        let edits = change(canvas, &mut around).at(format_args!("canvas {name:?}"))?;
        let totals = &mut self.canvas_totals[self.views.index(canvas.view())?];
        for (total, own) in totals.iter_mut().zip(canvas.totals()) {
            *total += own;
        }
        loading::check_canvas_totals(totals[0], totals[1]).at(format_args!("view {:?}", canvas.view()))?;
        Ok(edits.into_iter().map(|edit| CueChange::Canvas(index, edit.into())).collect())
    }
}
