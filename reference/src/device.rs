//! The reference as a [`Backend`].

use std::collections::VecDeque;
use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use fearless_simd::{Level, Simd};
use rayon::{ThreadPool, ThreadPoolBuilder};
use viewproof_core::Fault;
use viewproof_core::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof_core::plan::{BufferId, FramePlan, ImageId, Pass, ReadbackId, ScenePass, Submission};

use crate::scene::{Canvas, Scene};
use crate::store::{ColorImage, Store};
use crate::tuned::bin::Bins;
use crate::{scalar, tuned};

/// Which code draws. All give the same bytes.
#[derive(Clone, Copy)]
pub struct Rasterizer {
    name: &'static str,
    /// `None` for the plain one.
    level: Option<Level>,
}

impl fmt::Debug for Rasterizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Rasterizer {
    /// The plain one, which reads like the rules and uses one thread.
    pub const SCALAR: Self = Self { name: "scalar", level: None };

    /// The tuned one at each SIMD level that this CPU has, best first.
    pub fn tuned() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            ("AVX-512", best.as_avx512().map(Simd::level)),
            ("AVX2", best.as_avx2().map(Simd::level)),
            ("SSE4.2", best.as_sse4_2().map(Simd::level)),
            ("baseline", Some(Level::baseline())),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [("baseline", Some(fearless_simd::dispatch!(best, simd => Simd::level(simd))))];
        levels
            .into_iter()
            .filter(|(_, level)| level.is_some())
            .map(|(name, level)| Self { name, level })
            .collect()
    }
}

enum Finished {
    Plan(Submission),
    Readback(ReadbackId, ColorImage),
}

/// Draws plans on the CPU, with the same bytes on every machine. A plan is done when `submit` returns.
pub struct Reference {
    pub(crate) store: Store,
    pub(crate) bins: Bins,
    rasterizer: Rasterizer,
    /// With none, rayon's global pool is used.
    pool: Option<Arc<ThreadPool>>,
    finished: VecDeque<Finished>,
}

impl Default for Reference {
    fn default() -> Self {
        Self::new()
    }
}

impl Reference {
    /// The tuned rasterizer at the best SIMD level, on all cores.
    pub fn new() -> Self {
        let (store, bins, finished) = Default::default();
        Self { store, bins, rasterizer: Rasterizer::tuned()[0], pool: None, finished }
    }

    /// With threads of its own.
    pub fn with_threads(self, threads: NonZeroUsize) -> Result<Self, Fault> {
        let pool = ThreadPoolBuilder::new().num_threads(threads.get()).build().map_err(Fault::new)?;
        Ok(Self { pool: Some(Arc::new(pool)), ..self })
    }

    /// With another rasterizer.
    #[must_use]
    pub fn with_rasterizer(self, rasterizer: Rasterizer) -> Self {
        Self { rasterizer, ..self }
    }

    /// How many resources plans have made and not released.
    pub fn live_resources(&self) -> usize {
        self.store.count()
    }

    pub(crate) fn level(&self) -> Level {
        self.rasterizer.level.unwrap_or(Level::baseline())
    }

    /// Runs all of `work` on a worker, so that its parallel steps need no hand-over from this thread.
    pub(crate) fn on_workers<T: Send>(&mut self, work: impl FnOnce(&mut Self) -> T + Send) -> T {
        match self.pool.clone() {
            Some(pool) => pool.install(|| work(self)),
            None => rayon::scope(|_| work(self)),
        }
    }

    fn run_passes(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        plan.passes.iter().try_for_each(|pass| match pass {
            Pass::Scene(scene) => self.draw(scene, plan.frame_data),
            Pass::Copy(copy) => self.store.copy(copy),
            other => Err(BackendError::refused(format_args!("the reference cannot run {other:?}"))),
        })
    }

    fn draw(&mut self, pass: &ScenePass, frame_data: Option<BufferId>) -> Result<(), BackendError> {
        let (rect, store) = (pass.rect, &mut self.store);
        let planes_fit = pass
            .surfaces
            .map(|id| store.surfaces.get(id))
            .transpose()?
            .is_none_or(|planes| planes.0 == rect.size);
        if !rect.fits(store.images.get(pass.target)?.color.size) || rect.size.area() == 0 || !planes_fit {
            return Err(BackendError::refused("a view does not fit its images"));
        }
        // The outputs leave the store while the pass borrows the rest of it.
        let mut target = store.images.take(pass.target)?;
        let mut surfaces = pass.surfaces.map(|id| store.surfaces.take(id)).transpose()?;
        let drawn = Scene::new(pass, frame_data, store, |id| store.images.get(id)).map(|mut scene| {
            let stride = target.color.size.width() as usize;
            let color = &mut target.pixels_for(rect)[rect.y as usize * stride..]
                [..rect.size.height() as usize * stride];
            let surfaces = surfaces.as_mut().map(|(_, surfaces)| &mut surfaces[..]);
            let canvas = Canvas { color, stride, left: rect.x as usize, surfaces };
            match self.rasterizer.level {
                Some(level) => tuned::draw(level, &scene, &mut self.bins, canvas),
                None => {
                    scene.interpolate_everything();
                    scalar::draw(&scene, canvas);
                }
            }
        });
        store.images.put(pass.target, target);
        pass.surfaces.zip(surfaces).into_iter().for_each(|(id, surfaces)| store.surfaces.put(id, surfaces));
        drawn
    }
}

impl Backend for Reference {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        plan.creations.iter().try_for_each(|creation| self.store.create(creation))?;
        plan.writes().try_for_each(|write| self.store.write(write))?;
        if !plan.passes.is_empty() {
            self.on_workers(|this| this.run_passes(plan))?;
        }
        for &(image, buffer) in &plan.readbacks {
            let image = &self.store.images.get(image)?.color;
            if *self.store.readbacks.get(buffer)? != image.size {
                return Err(BackendError::refused("a readback does not fit its image"));
            }
            self.finished.push_back(Finished::Readback(buffer, image.clone()));
        }
        plan.releases.iter().for_each(|handle| self.store.release(*handle));
        self.finished.push_back(Finished::Plan(plan.submission));
        Ok(())
    }

    fn poll(&mut self, _: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        for finished in self.finished.drain(..) {
            match finished {
                Finished::Plan(submission) => on_event(Event::Completed(submission)),
                Finished::Readback(buffer, image) => on_event(Event::ReadBack(buffer, image.as_pixels())),
            }
        }
        Ok(())
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        if let Ok((size, surfaces)) = self.store.surfaces.get(image) {
            return Ok(ImageData::Surfaces(*size, surfaces.clone()));
        }
        let pixels = self.store.images.get(image)?.color.as_pixels().map_err(BackendError::Refused)?;
        Ok(ImageData::Color(pixels.to_picture()))
    }
}
