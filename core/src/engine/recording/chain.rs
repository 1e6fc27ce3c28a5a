//! One eye's passes, each drawing into a named buffer for the next to read.

use std::sync::Arc;

use crate::buffers::{BufferHandle, Descriptor, RenderBufferError, RenderBuffers};
use crate::engine::pictures::RGBA;
use crate::math::size::SizeExt;
use crate::model::Filter;
use crate::plan::scene_builder::SceneBuilder;
use crate::plan::{
    Backdrop, Effect, EffectPass, EffectRecord, FrameData, ImageFormat, ImageId, Pass, Recorder, ScenePass,
    Step, Transparency,
};
use crate::{Rect, Size};

pub(super) type Planned<T> = Result<T, RenderBufferError>;

/// An image that passes can read.
#[derive(Clone, Copy)]
pub(super) enum PassImage {
    Own(BufferHandle, u32),
    /// A headset's target, which was checked when it was lent.
    Lent(ImageId),
}

/// The picture so far. Its last pass gets an image only when it is known whether that is the view's target.
#[expect(clippy::large_enum_variant, reason = "a box would allocate in every frame")]
pub(super) enum PendingPicture {
    /// Linear and premultiplied.
    Flat([f32; 4]),
    Drawn(PassImage),
    Scene(ScenePass),
    Effect(PlannedEffect),
}

pub(super) struct PlannedEffect {
    step: Step,
    effect: Effect,
    inputs: Vec<ImageId>,
    size: Size,
    record_offset_bytes: u32,
}

/// An effect with its record's values and its list.
pub(super) struct EffectSetup<'a> {
    pub effect: Effect,
    pub values: [[f32; 4]; 3],
    pub rows: &'a [[u32; 4]],
}

impl EffectSetup<'_> {
    pub fn of(effect: Effect, first_values: [f32; 4]) -> Self {
        Self { effect, values: [first_values, [0.0; 4], [0.0; 4]], rows: &[] }
    }
}

pub(super) struct PassChain<'a> {
    pub view: Arc<str>,
    pub eye: u32,
    pub recorder: &'a mut Recorder,
    pub data: &'a mut FrameData,
    pub buffers: &'a mut RenderBuffers<ImageId>,
}

impl PassChain<'_> {
    pub fn step(&self, name: &'static str, layer: u32) -> Step {
        Step { view: self.view.clone(), eye: self.eye, name, layer }
    }

    pub fn buffer(&mut self, name: &'static str, layer: u32, size: Size, format: ImageFormat) -> PassImage {
        let descriptor = Descriptor { eye: self.eye, layer, ..Descriptor::new(size) };
        PassImage::Own(
            self.buffers.named(name, descriptor, || self.recorder.create_image(size, format, [0; 4])),
            layer,
        )
    }

    /// The buffer's image, for a pass that needs it to be this eye's and of this size.
    pub fn image(&self, buffer: PassImage, size: Size) -> Planned<ImageId> {
        match buffer {
            PassImage::Own(handle, layer) => self
                .buffers
                .input(handle, Descriptor { eye: self.eye, layer, ..Descriptor::new(size) })
                .copied(),
            PassImage::Lent(image) => Ok(image),
        }
    }

    /// Gives the picture's last pass a buffer of its own name.
    pub fn settle(&mut self, picture: PendingPicture, size: Size) -> Planned<PassImage> {
        let (name, layer) = match &picture {
            PendingPicture::Drawn(buffer) => return Ok(*buffer),
            PendingPicture::Flat(color) => {
                let blank = self.blank("background", *color, size);
                return self.settle(blank, size);
            }
            PendingPicture::Scene(ScenePass { step, .. })
            | PendingPicture::Effect(PlannedEffect { step, .. }) => (step.name, step.layer),
        };
        let buffer = self.buffer(name, layer, size, RGBA);
        self.draw_into(picture, self.image(buffer, size)?, Rect::whole(size)).map(|()| buffer)
    }

    pub fn backdrop(&mut self, picture: PendingPicture, size: Size) -> Planned<Backdrop> {
        match picture {
            PendingPicture::Flat(color) => Ok(Backdrop::Color(color)),
            other => {
                self.settle(other, size).and_then(|buffer| self.image(buffer, size)).map(Backdrop::Image)
            }
        }
    }

    /// Records the picture's last pass.
    pub fn draw_into(&mut self, picture: PendingPicture, target: ImageId, rect: Rect) -> Planned<()> {
        let needed = Descriptor::new(rect.size);
        let pass = match picture {
            PendingPicture::Flat(color) => {
                let blank = self.blank(Step::SCENE, color, rect.size);
                return self.draw_into(blank, target, rect);
            }
            PendingPicture::Drawn(_) => {
                let copied = self.place(("copy", Filter::Nearest), (picture, rect.size), None, rect.size)?;
                return self.draw_into(copied, target, rect);
            }
            PendingPicture::Scene(pass) => {
                Descriptor::new(pass.rect.size).check(pass.step.name, needed)?;
                Pass::Scene(ScenePass { target: Some(target), rect, ..pass })
            }
            PendingPicture::Effect(PlannedEffect { step, effect, inputs, size, record_offset_bytes }) => {
                Descriptor::new(size).check(step.name, needed)?;
                Pass::Effect(EffectPass { step, effect, inputs, target, rect, record_offset_bytes })
            }
        };
        self.recorder.open.passes.push(pass);
        Ok(())
    }

    /// An effect whose inputs all have its own size.
    pub fn effect(
        &mut self,
        step: Step,
        effect_setup: EffectSetup<'_>,
        inputs: &[PassImage],
        size: Size,
    ) -> Planned<PendingPicture> {
        let inputs = inputs.iter().map(|buffer| self.image(*buffer, size)).collect::<Planned<_>>()?;
        Ok(self.planned(step, effect_setup, inputs, size))
    }

    /// Stretches a picture to `size`, over another of that size.
    pub fn place(
        &mut self,
        (name, filter): (&'static str, Filter),
        (front, front_size): (PendingPicture, Size),
        behind: Option<PendingPicture>,
        size: Size,
    ) -> Planned<PendingPicture> {
        let mut inputs = Vec::new();
        for (picture, size) in [(front, front_size)].into_iter().chain(behind.map(|behind| (behind, size))) {
            let buffer = self.settle(picture, size)?;
            inputs.push(self.image(buffer, size)?);
        }
        let [across, down] = (front_size.as_dvec2() / size.as_dvec2()).as_vec2().into();
        let effect = Effect::Place(if front_size == size { Filter::Nearest } else { filter });
        Ok(self.planned(self.step(name, 0), EffectSetup::of(effect, [across, down, 0.0, 0.0]), inputs, size))
    }

    fn planned(
        &mut self,
        step: Step,
        EffectSetup { effect, values, rows }: EffectSetup<'_>,
        inputs: Vec<ImageId>,
        size: Size,
    ) -> PendingPicture {
        let list = self.data.push(rows);
        let record = EffectRecord {
            size: [size.width(), size.height()],
            first_row: list.offset_bytes / 16,
            rows: list.count,
            values,
        };
        let record_offset_bytes = self.data.push(&[record]).offset_bytes;
        PendingPicture::Effect(PlannedEffect { step, effect, inputs, size, record_offset_bytes })
    }

    pub fn begin_scene(
        &mut self,
        step: Step,
        size: Size,
        backdrop: Backdrop,
        transparency: Transparency,
    ) -> SceneBuilder {
        SceneBuilder::new(step, size, backdrop, transparency, &mut self.recorder.spare)
    }

    pub fn end_scene(&mut self, builder: SceneBuilder) -> ScenePass {
        builder.finish(self.data, &mut self.recorder.spare)
    }

    fn blank(&mut self, name: &'static str, color: [f32; 4], size: Size) -> PendingPicture {
        let builder =
            self.begin_scene(self.step(name, 0), size, Backdrop::Color(color), Transparency::default());
        PendingPicture::Scene(self.end_scene(builder))
    }
}
