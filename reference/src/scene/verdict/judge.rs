//! From a pass and the evidence to a verdict.

use fearless_simd::Level;
use viewproof_core::backend::BackendError;
use viewproof_core::plan::{FramePlan, ImageId, Pass};
use viewproof_core::private::memory::{self, Activity};

use super::custom::CustomBounds;
use super::diagnosis::Diagnostician;
use super::evidence::DrawnPlanes;
use super::ranges::Ranges;
use super::{Evidence, JudgeError, Verdict};
use crate::number::Rasterizer;
use crate::precision::Profile;
use crate::raster::Bins;
use crate::scene::backend::Reference;
use crate::scene::float_mode;
use crate::scene::image::{Image, Input};
use crate::scene::output::Attachments;
use crate::scene::pass::{ScenePrograms, needs};
use crate::scene::shading::builtin::EffectProgram;

impl Reference {
    /// Judges what a device drew for one pass of `plan`, which must be the last plan that this reference ran.
    pub fn judge(
        &mut self,
        plan: &FramePlan,
        pass: &Pass,
        profile: &Profile,
        evidence: &Evidence<'_>,
    ) -> Result<Verdict, JudgeError> {
        float_mode::check_caller().map_err(BackendError::from)?;
        let copied = evidence.inputs.iter().flat_map(|&(_, low, high)| [Some(low), high]).flatten();
        memory::ensure(
            Activity::Judging,
            copied.map(needs::of_input).sum::<u64>()
                + needs::to_judge(pass, evidence.keeps_plane_ranges, &self.store),
        )
        .map_err(BackendError::from)?;
        let stored = |data| {
            Image::from_data(data)
                .ok_or_else(|| JudgeError::Evidence("an input does not fit its size".into()))
        };
        let inputs = evidence
            .inputs
            .iter()
            .map(|&(id, low, high)| Ok((id, stored(low)?, high.map(stored).transpose()?)));
        let inputs = inputs.collect::<Result<Vec<_>, JudgeError>>()?;
        self.on_workers(|this| {
            let level = this.level();
            let store = &this.store;
            let data = this.store.frame_data(plan.frame_data)?;
            let input = |id: ImageId| -> Result<Input<'_>, BackendError> {
                match inputs.iter().find(|input| input.0 == id) {
                    Some((_, low, high)) => Input::between(low, high.as_ref().unwrap_or(low)),
                    None => store.input(id),
                }
            };
            match pass {
                Pass::Scene(pass) => {
                    let drawn = DrawnPlanes { color: pass.target.is_some(), surfaces: true, floats: false };
                    evidence.check(pass.rect.size, drawn).map_err(JudgeError::Evidence)?;
                    let mut scene = ScenePrograms::new(pass, data, store, input)?;
                    if evidence.shader.is_some() {
                        scene.expose_attributes(pass.camera);
                    }
                    Ok(judge_scene(level, scene, &mut this.bins, profile, evidence))
                }
                Pass::Effect(pass) => {
                    let writes_floats = matches!(store.images.get(pass.target), Ok(Image::Floats(..)));
                    let drawn = DrawnPlanes { color: !writes_floats, surfaces: false, floats: writes_floats };
                    evidence.check(pass.rect.size, drawn).map_err(JudgeError::Evidence)?;
                    let effect = EffectProgram::new(pass, data, input)?;
                    let custom = store
                        .custom_program(pass)
                        .map(|own| {
                            CustomBounds::new(own, &effect.record, effect.inputs[0], pass.rect.size, profile)
                        })
                        .transpose()?;
                    let at = |pixel: [i32; 2]| match &custom {
                        Some(bounds) => bounds.at(pixel),
                        None => effect.at(pixel.map(|axis| axis as f32)),
                    };
                    let ranges = Ranges::of_effect(at, pass.rect.size, writes_floats, profile)
                        .holding(level, evidence);
                    let diagnosis = Diagnostician {
                        ranges: &ranges,
                        evidence,
                        expected: &[],
                        names: Default::default(),
                        first: None,
                    }
                    .diagnose(|_| None);
                    Ok(Verdict { ranges, diagnosis, judged_values: true })
                }
                _ => Err(JudgeError::Unknowable),
            }
        })?
    }
}

fn judge_scene(
    level: Level,
    mut scene: ScenePrograms<'_>,
    bins: &mut Bins,
    profile: &Profile,
    evidence: &Evidence<'_>,
) -> Verdict {
    let judged_values = evidence.color.is_some();
    let ranges = Ranges::of_pass(level, &mut scene, bins, profile, evidence);
    if ranges.tally.wrong == 0 {
        return Verdict { ranges, diagnosis: None, judged_values };
    }
    let mut expected = bytemuck::zeroed_vec(scene.size().area());
    let target = Attachments { color: None, stride: 0, left: 0, surfaces: Some(&mut expected) };
    Rasterizer::tuned()[0].draw(&mut scene, bins, target);
    let names = scene.draws.iter().map(|draw| (draw.record.instance, draw.plan.model.clone())).collect();
    let first = ranges.wrong().next().and_then(|index| scene.primitive(expected[index]));
    let diagnosis =
        Diagnostician { ranges: &ranges, evidence, expected: &expected, names, first }.diagnose(|instance| {
            scene.remove_instance(instance);
            Some(Ranges::of_pass(level, &mut scene, bins, profile, evidence))
        });
    Verdict { ranges, diagnosis, judged_values }
}
