//! The owner of windows, which views are blitted into.

use std::sync::Arc;

use glam::{DAffine2, DVec2};
use slotmap::SlotMap;

use super::pictures::{ImageSlot, RGBA};
use super::views::Views;
use super::{Blit, EngineError, PresentedWindow};
use crate::Size;
use crate::ids::{ViewId, WindowId};
use crate::math::size::SizeExt;
use crate::plan::scene_builder::SceneBuilder;
use crate::plan::{Backdrop, FrameData, Pass, Quad, Recorder, Source, Step, Transparency};

struct Window {
    name: Arc<str>,
    size: Size,
    image: ImageSlot,
}

#[derive(Default)]
pub(super) struct Windows(SlotMap<WindowId, Window>);

impl Windows {
    pub fn add(&mut self, name: &str, size: Size) -> WindowId {
        self.0.insert(Window { name: name.into(), size, image: ImageSlot::default() })
    }

    pub fn check(&self, id: WindowId) -> Result<(), EngineError> {
        self.0.get(id).map(drop).ok_or(EngineError::Stale("window"))
    }

    pub fn resize(&mut self, id: WindowId, size: Size, recorder: &mut Recorder) -> Result<(), EngineError> {
        self.check(id)?;
        if std::mem::replace(&mut self.0[id].size, size) != size {
            self.0[id].image.release(recorder);
        }
        Ok(())
    }

    pub fn remove(&mut self, id: WindowId, recorder: &mut Recorder) -> Result<(), EngineError> {
        self.0.remove(id).ok_or(EngineError::Stale("window"))?.image.release(recorder);
        Ok(())
    }

    pub fn release_images(&mut self, recorder: &mut Recorder) {
        self.0.values_mut().for_each(|window| window.image.release(recorder));
    }

    /// The blits of these views, which have drawn in this order, grouped by window.
    pub fn blits(&self, views: &Views, drawn: impl Iterator<Item = ViewId>) -> Vec<(WindowId, Vec<Blit>)> {
        let mut groups = indexmap::IndexMap::<WindowId, Vec<Blit>>::new();
        for (id, view) in
            drawn.map(|id| (id, &views[id])).filter(|(_, view)| view.pictures.shown.current.is_some())
        {
            let Some((window, rect)) =
                view.settings.window.filter(|(window, _)| self.0[*window].size.area() > 0)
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
    pub fn draw(
        &mut self,
        groups: Vec<(WindowId, Vec<Blit>)>,
        views: &Views,
        data: &mut FrameData,
        recorder: &mut Recorder,
    ) -> Vec<PresentedWindow> {
        let present = |(id, blits): (WindowId, Vec<Blit>)| {
            let Window { name, size, image } = &mut self.0[id];
            let (step, black) = (Step::new(name.clone(), "blits"), Backdrop::Color([0.0, 0.0, 0.0, 1.0]));
            let mut builder =
                SceneBuilder::new(step, *size, black, Transparency::Sorted, &mut recorder.spare);
            for &Blit { view, eye, rect } in &blits {
                let (view, corner) = (&views[view], DVec2::new(rect.x.into(), rect.y.into()));
                let transform =
                    DAffine2::from_translation(corner) * DAffine2::from_scale(rect.size.as_dvec2());
                let filter = Quad::filter_for(transform, view.settings.eye_size(view.eye_count));
                let paint = view.pictures.shown.current.map(|image| Source::View(image, filter));
                let across = [0.0, 1.0].map(|edge| (eye as f32 + edge) / view.eye_count as f32);
                let quad = Quad { name: view.name.clone(), transform, color: [1.0; 4], paint, across };
                builder.add_quad(&quad, *size, data);
            }
            let image = *builder.pass.target.insert(image.get(recorder, *size, RGBA, [0; 4]));
            recorder.open.passes.push(Pass::Scene(builder.finish(data, &mut recorder.spare)));
            recorder.open.presents.push((name.clone(), image));
            PresentedWindow { id, name: name.clone(), image, blits }
        };
        groups.into_iter().map(present).collect()
    }
}
