//! The reference as a [`Backend`].

use std::collections::{BTreeSet, VecDeque};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use fearless_simd::Level;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use viewproof_core::Fault;
use viewproof_core::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof_core::plan::{
    BufferId, Effect, EffectPass, FramePlan, ImageId, Pass, ProgramId, ReadbackId, ScenePass, Submission,
};
use viewproof_core::private::memory::{self, Activity};
use viewproof_core::private::wgsl;
use viewproof_core::shaders::ShaderError;

use super::float_mode::{self, WorkerModes};
use super::image::{ColorImage, Image, misfit};
use super::output::Attachments;
use super::pass::{ScenePrograms, Store, needs};
use super::pipeline::draw_custom;
use super::shading::builtin::EffectProgram;
use super::shading::custom::CustomProgram;
use crate::number::Rasterizer;
use crate::raster::Bins;
use crate::webgpu::finding::Finding;

const SMALL_PASS_PIXELS: usize = 1 << 19;
/// It also bounds the memory of each thread's bins.
const SMALL_PASS_TRIANGLES: u64 = 1 << 18;

enum Finished {
    Plan(Submission),
    Readback(ReadbackId, ColorImage),
    FailedProgram(ProgramId, ShaderError),
}

/// Draws plans on the CPU, with the same bytes on every machine. A plan is done when `submit` returns.
///
/// It refuses work if the calling thread, or one of its pool, is not in the default floating-point mode.
pub struct Reference {
    pub(super) store: Store,
    pub(super) bins: Bins,
    /// For passes that are drawn at the same time.
    spare_bins: Mutex<Vec<Bins>>,
    rasterizer: Rasterizer,
    /// With none, rayon's global pool is used.
    pool: Option<Arc<ThreadPool>>,
    worker_modes: WorkerModes,
    finished: VecDeque<Finished>,
    /// Those in a scene's own WGSL, if they are looked for.
    findings: Option<Vec<Finding>>,
}

impl Default for Reference {
    fn default() -> Self {
        Self::new()
    }
}

impl Reference {
    /// The tuned rasterizer at the best SIMD level, on all cores.
    pub fn new() -> Self {
        Self {
            store: Default::default(),
            bins: Default::default(),
            spare_bins: Default::default(),
            rasterizer: Rasterizer::tuned()[0],
            pool: None,
            worker_modes: Default::default(),
            finished: Default::default(),
            findings: None,
        }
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

    /// It also looks for results that WGSL leaves open, in a scene's own shaders.
    #[must_use]
    #[doc(hidden)]
    pub fn checking_portability(self) -> Self {
        Self { findings: Some(Vec::new()), ..self }
    }

    /// What that has found since the last call.
    #[doc(hidden)]
    pub fn take_findings(&mut self) -> Vec<Finding> {
        self.findings.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// How many resources plans have made and not released.
    #[doc(hidden)]
    pub fn live_resources(&self) -> usize {
        self.store.count()
    }

    pub(super) fn level(&self) -> Level {
        self.rasterizer.level.unwrap_or(Level::baseline())
    }

    /// Runs all of `work` on a worker, so that its parallel steps need no hand-over from this thread.
    pub(super) fn on_workers<T: Send>(
        &mut self,
        work: impl FnOnce(&mut Self) -> T + Send,
    ) -> Result<T, BackendError> {
        let pool = self.pool.clone();
        self.worker_modes.ask(pool.as_deref());
        let checked = || {
            let done = work(self);
            self.worker_modes.check()?;
            Ok(done)
        };
        match pool {
            Some(pool) => pool.install(checked),
            None => rayon::scope(|_| checked()),
        }
    }

    fn run_passes(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        let mut rest = &plan.passes[..];
        while let Some(first) = rest.first() {
            let together = small_and_independent(rest);
            let passes = &rest[..together.len().max(1)];
            memory::ensure(
                Activity::Drawing,
                passes.iter().map(|pass| needs::to_draw(pass, &self.store)).sum(),
            )?;
            match first {
                Pass::Scene(_) if together.len() > 1 => self.draw_together(&together, plan.frame_data)?,
                Pass::Scene(scene) => self.draw(scene, plan.frame_data)?,
                Pass::Effect(effect) => self.compute(effect, plan.frame_data)?,
                Pass::Copy(copy) => self.store.copy(copy)?,
                other => {
                    return Err(BackendError::refused(format_args!("the reference cannot run {other:?}")));
                }
            }
            rest = &rest[passes.len()..];
        }
        Ok(())
    }

    /// Takes the outputs of some passes from the store, so that they can borrow the rest.
    fn writing<const N: usize>(
        &mut self,
        outputs: &[[Option<ImageId>; N]],
        passes: impl FnOnce(&mut Self, &mut [[Option<Image>; N]]) -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        outputs.iter().flatten().flatten().try_for_each(|id| self.store.images.get(*id).map(drop))?;
        let mut images: Vec<_> =
            outputs.iter().map(|ids| ids.map(|id| self.store.images.take(id?).ok())).collect();
        let done = passes(self, &mut images);
        let taken = outputs.iter().flatten().zip(images.into_iter().flatten());
        for (id, image) in taken.filter_map(|(id, image)| id.zip(image)) {
            self.store.images.put(id, image);
        }
        done
    }

    fn compute(&mut self, pass: &EffectPass, frame_data: Option<BufferId>) -> Result<(), BackendError> {
        if let Effect::Custom(custom) = &pass.effect {
            let built =
                wgsl::refresh(self.store.programs.get_mut(custom.program)?, custom, CustomProgram::build);
            self.finished.extend(built.err().map(|error| Finished::FailedProgram(custom.program, error)));
        }
        self.writing(&[[Some(pass.target)]], |this, images| {
            let target = images[0][0]
                .as_mut()
                .filter(|target| pass.rect.fits(target.size()) && pass.rect.size.area() > 0)
                .ok_or_else(misfit)?;
            let effect =
                EffectProgram::new(pass, this.store.frame_data(frame_data)?, |id| this.store.input(id))?;
            let (Effect::Custom(custom), Some(program)) = (&pass.effect, this.store.custom_program(pass))
            else {
                return effect.run(this.rasterizer.level, target, pass.rect);
            };
            let input = &effect.inputs[0].colors()?[0].color;
            let checks_portability = this.findings.is_some();
            let output = target.color_mut()?;
            let drawn = draw_custom(
                this.rasterizer,
                checks_portability,
                program,
                &effect.record,
                input,
                output,
                pass.rect,
            );
            let findings = drawn.unwrap_or_else(|error| vec![error.into()]);
            if let Some(Finding { line, message, .. }) =
                findings.iter().find(|finding| finding.is_work_not_run())
            {
                let error = custom.source.error(line.map(|line| line as usize), message);
                this.finished.push_back(Finished::FailedProgram(custom.program, error));
                return effect.run(this.rasterizer.level, target, pass.rect);
            }
            let placed = findings
                .into_iter()
                .map(|finding| finding.placed(&pass.step.to_string(), custom.source.file()));
            if let Some(all) = &mut this.findings {
                all.extend(placed);
            }
            Ok(())
        })
    }

    fn draw(&mut self, pass: &ScenePass, frame_data: Option<BufferId>) -> Result<(), BackendError> {
        self.writing(&[outputs(pass)], |Self { store, bins, rasterizer, .. }, images| {
            draw_scene(*rasterizer, pass, store, frame_data, bins, &mut images[0])
        })
    }

    fn draw_together(
        &mut self,
        passes: &[&ScenePass],
        frame_data: Option<BufferId>,
    ) -> Result<(), BackendError> {
        let outputs: Vec<_> = passes.iter().map(|pass| outputs(pass)).collect();
        self.writing(&outputs, |Self { store, spare_bins, rasterizer, .. }, images| {
            let spare_bins = &*spare_bins;
            let spare = || viewproof_core::private::lock(spare_bins);
            let drawn = passes.par_iter().zip(images).with_max_len(1).map(|(pass, images)| {
                let mut bins = spare().pop().unwrap_or_default();
                let drawn = draw_scene(*rasterizer, pass, store, frame_data, &mut bins, images);
                spare().push(bins);
                drawn
            });
            // The first error in the plan's order, whichever thread found it.
            drawn.collect::<Vec<_>>().into_iter().collect()
        })
    }
}

fn draw_scene(
    rasterizer: Rasterizer,
    pass: &ScenePass,
    store: &Store,
    frame_data: Option<BufferId>,
    bins: &mut Bins,
    [target, surfaces]: &mut [Option<Image>; 2],
) -> Result<(), BackendError> {
    let rect = pass.rect;
    let size = target.as_ref().map_or(pass.rect.size, Image::size);
    let surfaces = match surfaces {
        _ if !rect.fits(size) || rect.size.area() == 0 => return Err(misfit()),
        Some(Image::Surfaces(size, surfaces)) if *size == rect.size => Some(&mut surfaces[..]),
        Some(_) => return Err(misfit()),
        None => None,
    };
    let mut scene = ScenePrograms::new(pass, store.frame_data(frame_data)?, store, |id| store.input(id))?;
    let stride = size.width() as usize;
    let target = target.as_mut().map(Image::color_mut).transpose()?;
    let color = target.map(|target| {
        &mut target.pixels_for(rect)[rect.y as usize * stride..][..rect.size.height() as usize * stride]
    });
    if rasterizer.level.is_none() {
        scene.interpolate_everything();
    }
    rasterizer.draw(&mut scene, bins, Attachments { color, stride, left: rect.x as usize, surfaces });
    Ok(())
}

fn outputs(pass: &ScenePass) -> [Option<ImageId>; 2] {
    [pass.target, pass.surfaces]
}

/// The first passes, if each is too small to keep the threads busy and none touches what another writes.
fn small_and_independent(passes: &[Pass]) -> Vec<&ScenePass> {
    let mut read = BTreeSet::new();
    let mut written = BTreeSet::new();
    let joining = passes.iter().map_while(|pass| {
        let Pass::Scene(scene) = pass else { return None };
        let triangles: u64 = scene.draws.iter().map(|draw| u64::from(draw.geometry.triangles)).sum();
        let joins = scene.rect.size.area() <= SMALL_PASS_PIXELS
            && triangles <= SMALL_PASS_TRIANGLES
            && scene.inputs().all(|id| !written.contains(&id))
            && outputs(scene).into_iter().flatten().all(|id| !read.contains(&id) && written.insert(id));
        read.extend(scene.inputs());
        joins.then_some(scene)
    });
    joining.collect()
}

impl Backend for Reference {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        float_mode::check_caller()?;
        memory::ensure(Activity::Drawing, needs::to_create(plan))?;
        plan.creations.iter().try_for_each(|creation| self.store.create(creation))?;
        plan.writes().try_for_each(|write| self.store.write(write))?;
        if !plan.passes.is_empty() {
            self.on_workers(|this| this.run_passes(plan))??;
        }
        for &(image, buffer) in &plan.readbacks {
            let image = &self.store.images.get(image)?.color()?.color;
            if *self.store.readbacks.get(buffer)? != image.size {
                return Err(BackendError::refused("a readback does not fit its image"));
            }
            self.finished.push_back(Finished::Readback(buffer, image.clone()));
        }
        for handle in &plan.releases {
            self.store.release(*handle);
        }
        self.finished.push_back(Finished::Plan(plan.submission));
        Ok(())
    }

    fn poll(&mut self, _: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        for finished in self.finished.drain(..) {
            match finished {
                Finished::Plan(submission) => on_event(Event::Completed(submission)),
                Finished::Readback(buffer, image) => on_event(Event::ReadBack(buffer, image.as_pixels())),
                Finished::FailedProgram(program, error) => on_event(Event::ProgramFailed(program, error)),
            }
        }
        Ok(())
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        let image = self.store.images.get(image)?;
        memory::ensure(Activity::Saving, needs::to_read(image))?;
        image.to_data()
    }
}
