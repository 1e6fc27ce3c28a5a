//! Windows, which views are blitted into.

use std::sync::Arc;

use glam::{DAffine2, DVec2};

use super::pictures::ImageSlot;
use super::targets::RGBA;
use super::{Engine, EngineError, ViewId};
use crate::plan::scene_builder::SceneBuilder;
use crate::plan::{Backdrop, ImageId, Pass, Quad, Source, Step, Transparency};
use crate::{Rect, Size};

slotmap::new_key_type! {
    /// Names a window.
    pub struct WindowId;
}

pub(super) struct Window {
    name: Arc<str>,
    size: Size,
    pub image: ImageSlot,
}

/// One eye of one view, stretched over part of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blit {
    /// The view.
    pub view: ViewId,
    /// From 0.
    pub eye: u32,
    /// Where it goes. What lies outside the window is cut off.
    pub rect: Rect,
}

/// A window whose image is ready for the host to present.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PresentedWindow {
    /// The window.
    pub id: WindowId,
    /// Its name.
    pub name: Arc<str>,
    /// This frame's blits, over black.
    pub image: ImageId,
    /// In drawing order.
    pub blits: Vec<Blit>,
}

impl Engine {
    /// Makes a window for views to be blitted into. One with no area is never presented.
    pub fn add_window(&mut self, name: &str, size: Size) -> WindowId {
        self.windows.insert(Window { name: name.into(), size, image: ImageSlot::default() })
    }

    /// Gives a window another size. Its views keep their rectangles.
    pub fn resize_window(&mut self, id: WindowId, size: Size) -> Result<(), EngineError> {
        let window = self.windows.get_mut(id).ok_or(EngineError::Stale("window"))?;
        if std::mem::replace(&mut window.size, size) != size {
            window.image.release(self.mounts.services_mut());
        }
        Ok(())
    }

    /// Releases a window, and detaches its views.
    pub fn remove_window(&mut self, id: WindowId) -> Result<(), EngineError> {
        self.windows
            .remove(id)
            .ok_or(EngineError::Stale("window"))?
            .image
            .release(self.mounts.services_mut());
        for view in self.views.values_mut() {
            view.settings.window.take_if(|(window, _)| *window == id);
        }
        Ok(())
    }

    /// The blits of these views, which have drawn in this order, grouped by window.
    pub(super) fn blits(&self, views: impl Iterator<Item = ViewId>) -> Vec<(WindowId, Vec<Blit>)> {
        let mut groups = indexmap::IndexMap::<WindowId, Vec<Blit>>::new();
        for (id, view) in
            views.map(|id| (id, &self.views[id])).filter(|(_, view)| view.pictures.shown.current.is_some())
        {
            let Some((window, rect)) =
                view.settings.window.filter(|(window, _)| self.windows[*window].size.area() > 0)
            else {
                continue;
            };
            let parts = view.xr.as_ref().map_or(vec![(0, rect)], |xr| xr.mirror_blits(rect));
            groups.entry(window).or_default().extend(parts.into_iter().map(|(eye, rect)| Blit {
                view: id,
                eye,
                rect,
            }));
        }
        groups.into_iter().collect()
    }

    /// One pass and one present for each window.
    pub(super) fn draw_windows(&mut self, groups: Vec<(WindowId, Vec<Blit>)>) -> Vec<PresentedWindow> {
        let present = |(id, blits): (WindowId, Vec<Blit>)| {
            let Window { name, size, image } = &mut self.windows[id];
            let (step, black) = (Step::new(name.clone(), "blits"), Backdrop::Color([0.0, 0.0, 0.0, 1.0]));
            let recorder = self.mounts.services_mut();
            let mut builder =
                SceneBuilder::new(step, *size, black, Transparency::Sorted, &mut recorder.spare);
            for &Blit { view, eye, rect } in &blits {
                let (view, corner) = (&self.views[view], DVec2::new(rect.x.into(), rect.y.into()));
                let transform =
                    DAffine2::from_translation(corner) * DAffine2::from_scale(rect.size.as_dvec2());
                let filter = Quad::filter_for(transform, view.settings.eye_size(view.eye_count));
                let paint = view.pictures.shown.current.map(|image| Source::View(image, filter));
                let across = [0.0, 1.0].map(|edge| (eye as f32 + edge) / view.eye_count as f32);
                let quad = Quad { name: view.name.clone(), transform, color: [1.0; 4], paint, across };
                builder.add_quad(&quad, *size, &mut self.frame_data);
            }
            let image = *builder.pass.target.insert(image.get(recorder, *size, RGBA, [0; 4]));
            recorder.open.passes.push(Pass::Scene(builder.finish(&mut self.frame_data, &mut recorder.spare)));
            recorder.open.presents.push((name.clone(), image));
            PresentedWindow { id, name: name.clone(), image, blits }
        };
        groups.into_iter().map(present).collect()
    }
}
