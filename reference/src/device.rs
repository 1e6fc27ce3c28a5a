//! The reference as a [`Backend`].

use std::collections::VecDeque;
use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use fearless_simd::{Level, Simd};
use rayon::{ThreadPool, ThreadPoolBuilder};
use viewproof_core::Fault;
use viewproof_core::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof_core::plan::{
    BufferId, EffectPass, FramePlan, ImageId, Pass, ReadbackId, ScenePass, Submission,
};

use crate::effects::Job;
use crate::images::{ColorImage, Image};
use crate::scene::{Canvas, Scene};
use crate::store::Store;
use crate::tuned::bin::Bins;
use crate::{multisample, scalar, tuned};

/// Which code draws. All give the same bytes.
#[derive(Clone, Copy)]
#[doc(hidden)]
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
    #[doc(hidden)]
    pub fn with_rasterizer(self, rasterizer: Rasterizer) -> Self {
        Self { rasterizer, ..self }
    }

    /// How many resources plans have made and not released.
    #[doc(hidden)]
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
            Pass::Effect(effect) => self.compute(effect, plan.frame_data),
            Pass::Copy(copy) => self.store.copy(copy),
            other => Err(BackendError::refused(format_args!("the reference cannot run {other:?}"))),
        })
    }

    /// Takes a pass's outputs from the store, so that it can borrow the rest.
    fn writing<const N: usize>(
        &mut self,
        outputs: [Option<ImageId>; N],
        pass: impl FnOnce(&mut Self, &mut [Option<Image>; N]) -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        outputs.iter().flatten().try_for_each(|id| self.store.images.get(*id).map(drop))?;
        let mut images = outputs.map(|id| self.store.images.take(id?).ok());
        let done = pass(self, &mut images);
        outputs
            .into_iter()
            .zip(images)
            .filter_map(|(id, image)| id.zip(image))
            .for_each(|(id, image)| self.store.images.put(id, image));
        done
    }

    fn compute(&mut self, pass: &EffectPass, frame_data: Option<BufferId>) -> Result<(), BackendError> {
        self.writing([Some(pass.target)], |Self { store, .. }, [target]| {
            let target =
                target.as_mut().filter(|target| pass.rect.fits(target.size()) && pass.rect.size.area() > 0);
            Job::new(pass, store.frame_data(frame_data)?, |id| store.input(id))?
                .run(target.ok_or_else(misfit)?, pass.rect)
        })
    }

    fn draw(&mut self, pass: &ScenePass, frame_data: Option<BufferId>) -> Result<(), BackendError> {
        self.writing(
            [pass.target, pass.surfaces],
            |Self { store, bins, rasterizer, .. }, [target, surfaces]| {
                let (rect, size) = (pass.rect, target.as_ref().map_or(pass.rect.size, Image::size));
                let surfaces = match surfaces {
                    _ if !rect.fits(size) || rect.size.area() == 0 => return Err(misfit()),
                    Some(Image::Surfaces(size, surfaces)) if *size == rect.size => Some(&mut surfaces[..]),
                    Some(_) => return Err(misfit()),
                    None => None,
                };
                let mut scene = Scene::new(pass, store.frame_data(frame_data)?, store, |id| store.input(id))?;
                let (stride, target) =
                    (size.width() as usize, target.as_mut().map(Image::color_mut).transpose()?);
                let color = target.map(|target| {
                    &mut target.pixels_for(rect)[rect.y as usize * stride..]
                        [..rect.size.height() as usize * stride]
                });
                let canvas = Canvas { color, stride, left: rect.x as usize, surfaces };
                match rasterizer.level {
                    Some(level) => multisample::draw(&mut scene, canvas, |scene, canvas| {
                        tuned::draw(level, scene, bins, canvas)
                    }),
                    None => {
                        scene.interpolate_everything();
                        multisample::draw(&mut scene, canvas, scalar::draw);
                    }
                }
                Ok(())
            },
        )
    }
}

fn misfit() -> BackendError {
    BackendError::refused("a pass does not fit its images")
}

impl Backend for Reference {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        plan.creations.iter().try_for_each(|creation| self.store.create(creation))?;
        plan.writes().try_for_each(|write| self.store.write(write))?;
        if !plan.passes.is_empty() {
            self.on_workers(|this| this.run_passes(plan))?;
        }
        for &(image, buffer) in &plan.readbacks {
            let image = &self.store.images.get(image)?.color()?.color;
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
        self.store.images.get(image)?.to_data()
    }
}
