//! The owner of views, and of what lies between them: their order, and the pictures that they show of each other.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use slotmap::SlotMap;

use super::pictures::ImageSlot;
use super::view::View;
use super::{EngineError, Problem, ViewSettings};
use crate::camera::{Camera, Kind};
use crate::extraction::SceneCamera;
use crate::fault::require;
use crate::ids::{TargetId, ViewId};
use crate::plan::{ImageFormat, ImageId, Omission, Reason, Recorder};
use crate::viewports::{Read, Skip, UpdateMode, Viewport, ViewportGraph};
use crate::{Size, srgb};

#[derive(Default)]
pub(super) struct Views {
    all: SlotMap<ViewId, View>,
    graph: ViewportGraph<ViewId>,
    /// For views that take a camera by rank.
    scene_cameras: Vec<SceneCamera>,
    last_seconds: Option<f64>,
    /// What a model shows in place of a view that does not exist.
    missing: ImageSlot,
}

impl Index<ViewId> for Views {
    type Output = View;
    fn index(&self, id: ViewId) -> &View {
        &self.all[id]
    }
}

impl IndexMut<ViewId> for Views {
    fn index_mut(&mut self, id: ViewId) -> &mut View {
        &mut self.all[id]
    }
}

impl Views {
    pub fn get(&self, id: ViewId) -> Result<&View, EngineError> {
        self.all.get(id).ok_or(EngineError::Stale("view"))
    }

    /// A view that has neither failed nor closed.
    pub fn alive(&mut self, id: ViewId) -> Result<&mut View, EngineError> {
        self.get(id)?.camera.check_alive()?;
        Ok(&mut self.all[id])
    }

    pub fn named(&self, name: &str) -> Option<ViewId> {
        self.iter().find(|(_, view)| &*view.name == name).map(|(id, _)| id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ViewId, &View)> {
        self.all.iter()
    }

    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut View> {
        self.all.values_mut()
    }

    /// Returns the new view, and the closed or failed one whose name and children it takes.
    pub fn add(
        &mut self,
        name: &str,
        settings: ViewSettings,
        camera: Camera,
    ) -> Result<(ViewId, Option<ViewId>), EngineError> {
        let replaced = self.named(name);
        require!(
            replaced.is_none_or(|old| !self[old].camera.is_alive()),
            "a view named {name:?} is already open"
        );
        self.check_camera(None, &camera)?;
        let ancestors = std::iter::successors(settings.parent, |id| self.all.get(*id)?.settings.parent);
        require!(
            !ancestors.skip(1).any(|id| Some(id) == replaced),
            "view {name:?} would adopt the children of the view that it replaces, so none can be its parent"
        );
        if let Some(old) = replaced {
            self.all.remove(old);
            self.graph.remove(old);
        }
        let id = self.all.insert(View::new(name, settings, camera));
        for (other, view) in &mut self.all {
            if other != id && replaced.is_some() && view.settings.parent == replaced {
                view.settings.parent = Some(id);
            }
        }
        Ok((id, replaced))
    }

    /// Fails if it would make the view its own ancestor.
    pub fn set_parent(&mut self, id: ViewId, parent: Option<ViewId>) -> Result<(), EngineError> {
        Ok(self.graph.set(id, Viewport { parent, ..Viewport::default() })?)
    }

    pub fn move_to(&mut self, id: ViewId, position: usize) -> Result<(), EngineError> {
        self.get(id)?;
        self.graph.move_to(id, position);
        Ok(())
    }

    pub fn check_camera(&self, owner: Option<ViewId>, camera: &Camera) -> Result<(), EngineError> {
        camera.check_alive()?;
        let taken =
            self.iter().any(|(id, view)| Some(id) != owner && view.is_main() && view.camera.is_alive());
        require!(!(taken && camera.kind() == Kind::Player), "there is already a player's view");
        Ok(())
    }

    /// An open view that draws into the target.
    pub fn sharing(&self, target: TargetId) -> Option<&View> {
        let mut open = self.all.values().filter(|view| view.camera.is_alive());
        open.find(|view| view.settings.shared_target.is_some_and(|(id, _)| id == target))
    }

    pub fn set_scene_cameras(&mut self, cameras: Vec<SceneCamera>) -> Result<(), EngineError> {
        for camera in &cameras {
            camera.pose.validate()?;
        }
        self.scene_cameras = cameras;
        Ok(())
    }

    /// Returns the seconds since the last frame.
    pub fn advance_clock(&mut self, seconds: f64) -> f64 {
        self.last_seconds.replace(seconds).map_or(0.0, |last| seconds - last)
    }

    pub fn aim(
        &mut self,
        id: ViewId,
        sight: crate::camera::Sight,
        shared_size: Option<Size>,
    ) -> Result<(), EngineError> {
        self.all[id].aim(sight, &self.scene_cameras, shared_size)
    }

    /// Tells the sorter how a view stands in this frame, and which views it shows.
    pub fn declare(
        &mut self,
        id: ViewId,
        is_subscribed: bool,
        reads: &[Read<ViewId>],
    ) -> Result<(), EngineError> {
        let view = &self.all[id];
        let viewport = Viewport {
            parent: view.settings.parent,
            mode: view.settings.update,
            on_screen: view.is_on_screen(),
            xr: view.xr.is_some(),
            subscribed: is_subscribed,
            hidden: view.settings.hidden || view.blind.is_some(),
            empty: view.settings.size.area() == 0,
            main: view.is_main(),
        };
        self.graph.set(id, viewport)?;
        self.graph.declare_reads(id, reads.iter().copied());
        Ok(())
    }

    /// The views that are due, in drawing order. The plan gets the reason for each that is not.
    pub fn schedule(&mut self, recorder: &mut Recorder, problems: &mut Vec<Problem>) -> &[ViewId] {
        let schedule = self.graph.schedule();
        let name = |id: ViewId| self.all[id].name.clone();
        recorder.open.omissions.extend(schedule.skipped.iter().map(|&(id, skip)| {
            let blind = self.all[id].blind.clone().filter(|_| skip == Skip::Hidden);
            Omission { view: name(id), model: None, reason: blind.unwrap_or(Reason::Viewport(skip)) }
        }));
        for cycle in &schedule.warnings {
            problems.push(Problem::Cycle(cycle.lagging.iter().map(|&(a, b)| (name(a), name(b))).collect()));
        }
        &schedule.order
    }

    /// `observed` holds the reads that only its draw could tell.
    pub fn mark_drawn(&mut self, id: ViewId, observed: Vec<Read<ViewId>>) {
        self.graph.mark_drawn(id, observed);
        let update = self.graph.get(id).map_or(self.all[id].settings.update, |viewport| viewport.mode);
        self.all[id].mark_drawn(update);
    }

    pub fn resolve(&self, read: &Read<Arc<str>>) -> Option<Read<ViewId>> {
        match read {
            Read::Current(name) => self.named(name).map(Read::Current),
            Read::Previous(name) => self.named(name).map(Read::Previous),
        }
    }

    /// The views that a view's canvases show.
    pub fn canvas_reads(&self, id: ViewId) -> impl Iterator<Item = Read<ViewId>> {
        self[id].canvas_reads().filter_map(|read| self.resolve(&read))
    }

    /// Keeps a copy of the picture of just the views that are shown somewhere.
    pub fn keep_pictures_of(&mut self, shown: &[ViewId], recorder: &mut Recorder) {
        for (id, view) in &mut self.all {
            let pictures = &mut view.pictures;
            match pictures.drawn {
                _ if !shown.contains(&id) => pictures.shown.release(recorder),
                Some(drawn) if pictures.shown.current.is_none() => pictures.shown.refresh(recorder, drawn),
                _ => {}
            }
            pictures.shown.at_frame_start = pictures.shown.current;
        }
    }

    /// The picture that a read gets, and its size.
    pub fn shown_image(&mut self, read: &Read<Arc<str>>, recorder: &mut Recorder) -> (ImageId, Size) {
        let alive = |read: &Read<ViewId>| self.all[read.producer()].camera.is_alive();
        let Some(read) = self.resolve(read).filter(alive) else {
            return (
                self.missing.get(recorder, Size::ONE_PIXEL, ImageFormat::Sampled, [0; 4]),
                Size::ONE_PIXEL,
            );
        };
        let view = &mut self.all[read.producer()];
        let shown = &mut view.pictures.shown;
        match if matches!(read, Read::Current(_)) { shown.current } else { shown.at_frame_start } {
            Some(image) => (image, view.settings.size),
            None => (
                shown.blank(recorder, srgb::encode(view.settings.premultiplied_background())),
                Size::ONE_PIXEL,
            ),
        }
    }

    /// Releases all that is on the backend. A view that was to draw only once then draws again.
    pub fn release_all(&mut self, recorder: &mut Recorder) {
        for view in self.all.values_mut() {
            view.release(recorder);
            if std::mem::take(&mut view.drew_once) {
                view.settings.update = UpdateMode::Once;
            }
        }
        self.missing.release(recorder);
    }
}
