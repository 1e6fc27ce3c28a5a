//! Scene files: from their tables and events to a list of cues.

mod format;
mod models;
mod parse;
mod views;

use std::path::Path;

use viewproof_core::Size;

use self::format::{
    Action, CameraTable, EventTable, Exactly, ExpectTable, ModelTable, SceneFile, ViewTable, WorldTable,
};
pub(crate) use self::models::clip_named;
pub(crate) use self::parse::Syntax;
use crate::assets::{Assets, extension};
use crate::cue::{Change, Cue, Subject, ViewEdit};
use crate::error::{At, Result, ensure, unknown};
use crate::expect::{Counter, Expectation, Expected};
use crate::{Options, Scene, WORLD};

const MOST_VIEWS: usize = 1024;

/// Tables by name, in file order, as the events so far have left them.
struct Named<T> {
    kind: &'static str,
    entries: Vec<(String, T)>,
}

impl<T> Named<T> {
    fn new(kind: &'static str, tables: impl IntoIterator<Item = (Option<String>, T)>) -> Result<Self> {
        let name = |(index, (name, table)): (usize, (Option<String>, T))| {
            (name.unwrap_or(format!("{kind}{}", index + 1)), table)
        };
        let entries: Vec<_> = tables.into_iter().enumerate().map(name).collect();
        let mut seen = std::collections::HashSet::new();
        for (name, _) in &entries {
            ensure!(!name.is_empty(), "a {kind} has an empty name");
            ensure!(seen.insert(name), "two {kind}s are named {name:?}");
        }
        Ok(Self { kind, entries })
    }

    fn index(&self, name: &str) -> Result<usize> {
        let names = || self.entries.iter().map(|(name, _)| name.as_str());
        names().position(|known| known == name).ok_or_else(|| unknown(self.kind, name, names()))
    }
}

struct Reader {
    file: SceneFile,
    assets: Assets,
    /// With what each is made of, and whether it is mounted.
    models: Named<(ModelTable, Option<Subject>, bool)>,
    views: Named<ViewTable>,
    cameras: Named<CameraTable>,
    targets: Named<Size>,
    cues: Vec<Cue>,
}

pub(crate) fn load(text: &str, syntax: Syntax, folder: &Path, options: &Options) -> Result<Scene> {
    let mut file = parse::scene_file(text, syntax)?;
    let (frames, fps) = (file.frames.unwrap_or(1), file.fps.map_or(60.0, |fps| fps.0));
    ensure!(fps >= 1e-6, "`fps` must be above 0, not {fps}");
    ensure!(!file.view.is_empty(), "the scene has no [[view]], so there is nothing to draw");
    ensure!(
        file.view.len() <= MOST_VIEWS,
        "the scene has {} views, and the limit is {MOST_VIEWS}",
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
    let target = |table: &format::TargetTable| {
        Ok((
            Some(table.name.clone()),
            Size::new(table.size.0[0], table.size.0[1]).at(format_args!("target {:?}", table.name))?,
        ))
    };
    let (mut events, expects) = (
        std::mem::take(&mut file.event).into_iter().zip(1..).collect::<Vec<_>>(),
        std::mem::take(&mut file.expect),
    );
    let mut reader = Reader {
        assets: Assets::new(folder),
        models: Named::new(
            "model",
            file.model.drain(..).map(|table| (table.name.clone(), (table, None, true))),
        )?,
        views: Named::new("view", file.view.drain(..).map(|table| (table.name.clone(), table)))?,
        cameras: Named::new("camera", file.camera.drain(..).map(|table| (table.name.clone(), table)))?,
        targets: Named::new("target", file.target.iter().map(target).collect::<Result<Vec<_>>>()?)?,
        cues: Vec::new(),
        file,
    };
    reader.read_start()?;
    events.sort_by_key(|(event, _)| event.frame);
    for (event, number) in events {
        let (frame, place) = (event.frame, format!("event {number} (frame {})", event.frame));
        let changes = reader.read_event(event).at(format_args!("{place}"))?;
        reader.cues.extend(changes.into_iter().map(|change| Cue { frame, place: place.clone(), change }));
    }
    let mut expectations = Vec::new();
    for (table, number) in expects.iter().zip(1..) {
        expectations.extend(reader.read_expect(table, frames).at(format_args!("expect {number}"))?);
    }
    Ok(Scene { frames, fps, targets: reader.targets.entries, cues: reader.cues, expectations })
}

impl Reader {
    fn start_with(&mut self, place: String, change: impl FnOnce(&mut Self) -> Result<Change>) -> Result<()> {
        let change = change(self).at(format_args!("{place}"))?;
        self.cues.push(Cue { frame: 1, place, change });
        Ok(())
    }

    fn read_start(&mut self) -> Result<()> {
        if let Some(world) = self.file.world.take() {
            self.start_with("world".into(), |this| this.world(&world))?;
        }
        for index in 0..self.models.entries.len() {
            self.start_with(format!("model {:?}", self.models.entries[index].0), |this| {
                this.model(index, true)
            })?;
        }
        let cameras = self.cameras()?;
        self.cues.push(Cue { frame: 1, place: "cameras".into(), change: cameras });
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

    fn world(&mut self, table: &WorldTable) -> Result<Change> {
        ensure!(extension(table.path.as_ref()) == "vox", "a world must be a .vox file, not {}", table.path);
        ensure!(
            self.models.index(WORLD).is_err(),
            "a model is named {WORLD:?}, which is the world's own name"
        );
        Ok(Change::World(self.assets.model(&table.path)?, self.file.light.lighting()?))
    }

    fn model(&mut self, index: usize, remount: bool) -> Result<Change> {
        let (name, (table, held, _)) = &self.models.entries[index];
        for view in table.marked_by.iter().flatten().map(String::as_str).chain(table.shown_view()) {
            self.views.index(view)?;
        }
        if let Some(other) = &table.instance_of {
            ensure!(self.models.index(other)? < index, "`instance_of` must name an earlier model");
        }
        let subject = match held {
            Some(subject) if !remount => subject.clone(),
            _ => table.subject(&mut self.assets)?,
        };
        let state = table.state(name, subject.clone(), &self.file.light)?;
        self.models.entries[index].1.1 = Some(subject);
        Ok(Change::Model { state, remount })
    }

    fn view(&self, index: usize, edit: ViewEdit) -> Result<Change> {
        let (name, table) = &self.views.entries[index];
        table.follow.as_deref().map(|model| self.models.index(model)).transpose()?;
        table.parent.as_deref().map(|view| self.views.index(view)).transpose()?;
        table.target.as_deref().map(|target| self.targets.index(target)).transpose()?;
        Ok(Change::View(table.state(name, self.file.background)?, edit))
    }

    fn cameras(&self) -> Result<Change> {
        let cameras = self
            .cameras
            .entries
            .iter()
            .map(|(name, table)| table.camera().at(format_args!("camera {name:?}")));
        Ok(Change::Cameras(cameras.collect::<Result<_>>()?))
    }

    fn read_event(&mut self, event: EventTable) -> Result<Vec<Change>> {
        let EventTable { frame, view, model, camera, world, set, action } = event;
        ensure!(frame > 0, "frames are numbered from 1");
        ensure!(
            (set.is_some() || action.is_some()) != world.is_some(),
            "it needs `set` or `action`, or else only `world`"
        );
        ensure!(!set.as_ref().is_some_and(|set| set.contains_key("name")), "a name cannot be changed");
        match (view, model, camera, world) {
            (Some(name), None, None, None) => {
                self.view_event(&name, set.map(parse::table).transpose()?, action)
            }
            (None, Some(name), None, None) => {
                self.model_event(&name, set.map(parse::table).transpose()?, action)
            }
            (None, None, Some(name), None) => {
                let index = self.cameras.index(&name)?;
                let table = &mut self.cameras.entries[index].1;
                table.change(parse::table(set.unwrap_or_default())?);
                ensure!(
                    matches!(action, None | Some(Action::Pause | Action::Resume)),
                    "a camera's actions are pause and resume"
                );
                table.paused = action.map(|action| action == Action::Pause).or(table.paused);
                Ok(vec![self.cameras()?])
            }
            (None, None, None, Some(world)) => Ok(vec![self.world(&world)?]),
            _ => Err("it needs exactly one of `view`, `model`, `camera` and `world`".into()),
        }
    }

    fn view_event(
        &mut self,
        name: &str,
        set: Option<ViewTable>,
        action: Option<Action>,
    ) -> Result<Vec<Change>> {
        let index = self.views.index(name)?;
        let mut edits = Vec::new();
        if let Some(set) = set {
            edits.push(ViewEdit::Set {
                aim: set.aims(),
                update: set.update.is_some(),
                clear: set.clear.is_some(),
            });
            self.views.entries[index].1.change(set);
        }
        match action {
            None => {}
            Some(Action::Open) => {
                edits = vec![ViewEdit::Open, ViewEdit::Set { aim: false, update: true, clear: true }]
            }
            Some(Action::Pause) => edits.push(ViewEdit::Pause),
            Some(Action::Resume) => edits.push(ViewEdit::Resume),
            Some(Action::Close) => edits.push(ViewEdit::Close),
            Some(_) => return Err("a view's actions are pause, resume, close and open".into()),
        }
        edits.into_iter().map(|edit| self.view(index, edit)).collect()
    }

    fn model_event(
        &mut self,
        name: &str,
        set: Option<ModelTable>,
        action: Option<Action>,
    ) -> Result<Vec<Change>> {
        let index = self.models.index(name)?;
        let (table, _, mounted) = &mut self.models.entries[index].1;
        let replaces = set.as_ref().is_some_and(ModelTable::replaces);
        table.change(set.unwrap_or_default());
        match (action, *mounted) {
            (None, true) => Ok(vec![self.model(index, replaces)?]),
            (Some(Action::Add), false) => {
                *mounted = true;
                Ok(vec![self.model(index, true)?])
            }
            (Some(Action::Remove), true) => {
                *mounted = false;
                Ok(vec![Change::RemoveModel(name.into())])
            }
            (None | Some(Action::Remove), false) => {
                Err(format!("model {name:?} has been removed: bring it back with action = \"add\"").into())
            }
            (Some(Action::Add), true) => Err(format!("model {name:?} is already there").into()),
            _ => Err("a model's actions are remove and add".into()),
        }
    }

    fn read_expect(&self, table: &ExpectTable, frames: u32) -> Result<Vec<Expectation>> {
        let frame = table.frame.unwrap_or(frames);
        ensure!(
            (1..=frames).contains(&frame),
            "frame {frame} is never drawn: the scene has frames 1 to {frames}"
        );
        table.view.as_deref().map(|view| self.views.index(view)).transpose()?;
        let per_scene = table.samples.is_some() || table.uploads.is_some();
        ensure!(
            !(per_scene && table.view.is_some()),
            "`samples` and `uploads` count the whole scene, so they take no `view`"
        );
        let counts = [
            (Counter::Draws, table.draws),
            (Counter::Samples, table.samples),
            (Counter::Uploads, table.uploads),
            (Counter::Captures, table.captures),
        ];
        let mut expected: Vec<_> = counts
            .into_iter()
            .filter_map(|(counter, count)| Some(Expected::Count(counter, count?)))
            .collect();
        match (table.srgb, table.pixel, table.count, &table.view) {
            (None, None, None, _) => {}
            (Some(srgb), Some(pixel), None, Some(_)) => expected.push(Expected::Pixel(pixel.0, srgb.0)),
            (Some(srgb), None, Some(count), Some(_)) => expected.push(Expected::Pixels(count, srgb.0)),
            _ => return Err("a colour needs `view` and `srgb`, and one of `pixel` and `count`".into()),
        }
        ensure!(!expected.is_empty(), "it expects nothing");
        Ok(expected
            .into_iter()
            .map(|expected| Expectation { frame, view: table.view.clone(), expected })
            .collect())
    }
}
