//! The verdict on a picture of a scene file, from a renderer that nothing else is known of.

mod drawn;

use std::collections::HashMap;

use viewproof_core::Rect;
use viewproof_core::backend::{Backend, ImageData};
use viewproof_core::output::Picture;
use viewproof_core::plan::{Creation, FramePlan, ImageFormat, ImageId, Pass};
use viewproof_core::private::memory::{self, Activity};
use viewproof_reference::Reference;
use viewproof_reference::verdict::{Evidence, Profile, Verdict};
use viewproof_scene::Scene;

use self::drawn::Drawn;
use crate::passes::{ViewPasses, cropped};
use crate::{Error, Run};

/// Judges `picture` as one frame of one view. With no name, the view is `main`, or else the only one.
///
/// It is an error if the scene has [warnings](Scene::warnings), or a finding in its own WGSL that it does not allow.
pub fn verify(
    scene: &Scene,
    view: Option<&str>,
    frame: u32,
    picture: &Picture,
    profile: &Profile,
) -> Result<Verdict, Error> {
    if !(1..=scene.frames()).contains(&frame) {
        return Err(Error::Input(format!(
            "there is no frame {frame}: the scene has frames 1 to {}",
            scene.frames()
        )));
    }
    refuse(scene, scene.warnings().into())?;
    let mut run = Run::new(scene).discarding();
    let mut previous = None;
    let mut pass_ranges = PassRanges {
        reference: Reference::new().checking_portability(),
        profile,
        ranges: HashMap::new(),
        drawn: Drawn::default(),
        follows_all: scene.reads_pictures(),
    };
    for number in 1..=frame {
        run.next_frame(&mut pass_ranges.reference)?;
        // Any value lies in the range of an undefined result.
        let findings = pass_ranges.reference.take_findings();
        refuse(
            scene,
            findings
                .iter()
                .filter_map(|finding| scene.objection(&finding.kind.to_string(), finding))
                .collect(),
        )?;
        let plan = run.engine().last_plan();
        if pass_ranges.follows_all {
            for creation in &plan.creations {
                pass_ranges.start(creation)?;
            }
            for pass in &plan.passes {
                pass_ranges.follow(plan, pass)?;
            }
        }
        if number == frame {
            let passes = passes_of(plan, view, number)?;
            let mut verdict = pass_ranges.judge_view(plan, &passes, picture)?;
            if let Some(previous) = &previous {
                verdict.compare_with_previous(previous, picture);
            }
            return Ok(verdict);
        } else if number + 1 == frame {
            // The picture is also judged as the previous frame, to recognise one that is a frame late.
            previous = passes_of(plan, view, number)
                .and_then(|passes| pass_ranges.judge_view(plan, &passes, picture))
                .ok();
        }
    }
    unreachable!("the last frame returns")
}

/// Fails if anything is known to be wrong with the scene's own pictures, since a verdict would then mean nothing.
fn refuse(scene: &Scene, objections: Vec<String>) -> Result<(), Error> {
    if objections.is_empty() {
        return Ok(());
    }
    Err(Error::Input(format!(
        "nothing can be judged by {}: {}",
        scene.file().display(),
        objections.join("\n")
    )))
}

fn passes_of<'a>(plan: &'a FramePlan, view: Option<&str>, frame: u32) -> Result<ViewPasses<'a>, Error> {
    let mut names: Vec<&str> = plan.passes.iter().filter_map(|pass| Some(&*pass.step()?.view)).collect();
    names.dedup();
    let wanted = view.unwrap_or(if let [only] = names[..] { only } else { "main" });
    let missing =
        || Error::Input(format!("frame {frame} draws no view named {wanted:?}: it draws {names:?}"));
    ViewPasses::of(plan, wanted).ok_or_else(missing)
}

/// The other renderer's buffers cannot be read, so each image is followed as a range.
struct PassRanges<'a> {
    reference: Reference,
    profile: &'a Profile,
    ranges: HashMap<ImageId, [ImageData; 2]>,
    /// Which pixels a triangle may reach, so that a verdict can say how much of what was drawn is tight.
    drawn: Drawn,
    /// The scene reads earlier pictures, so every pass of every frame must be followed.
    follows_all: bool,
}

impl PassRanges<'_> {
    /// The reference has drawn over a new image by now, so its first colour comes from the plan.
    fn start(&mut self, creation: &Creation) -> Result<(), Error> {
        if let Creation::Image(id, image) = creation
            && matches!(image.format, ImageFormat::Color(_) | ImageFormat::Sampled)
        {
            memory::ensure(Activity::Judging, 8 * image.size.area() as u64)?;
            let filled = ImageData::Color(Picture::from_fn(image.size, |_, _| image.fill));
            self.ranges.insert(*id, [filled.clone(), filled]);
        }
        Ok(())
    }

    /// Judges each eye of the picture by the view's last pass, and sets the verdicts side by side.
    fn judge_view(
        &mut self,
        plan: &FramePlan,
        passes: &ViewPasses<'_>,
        picture: &Picture,
    ) -> Result<Verdict, Error> {
        let eyes = passes.split(picture)?;
        let mut whole = None::<Verdict>;
        if !self.follows_all {
            for pass in &passes.earlier {
                self.follow(plan, pass)?;
            }
        }
        for ((pass, _), eye) in passes.last.iter().zip(&eyes) {
            let verdict = self.judge_pass(plan, pass, Evidence::default().color(eye))?;
            let mismatch = || Error::Input("the view's eyes cannot be set side by side".into());
            whole = Some(match whole {
                Some(left) => left.beside(&verdict).ok_or_else(mismatch)?,
                None => verdict,
            });
        }
        whole.ok_or_else(|| Error::Machine("the view has no pass".into()))
    }

    /// Judges one pass, whose inputs may be anywhere in the ranges that are known for them.
    fn judge_pass(
        &mut self,
        plan: &FramePlan,
        pass: &Pass,
        evidence: Evidence<'_>,
    ) -> Result<Verdict, Error> {
        let known = pass.inputs().into_iter().filter_map(|image| Some((image, self.ranges.get(&image)?)));
        let evidence = known.fold(evidence, |evidence, (image, range)| evidence.input_between(image, range));
        let mut verdict = self.reference.judge(plan, pass, self.profile, &evidence)?;
        self.drawn.carry(pass, &mut verdict);
        Ok(verdict)
    }

    /// Works out the range of all that an earlier pass writes, and keeps it for the passes that read it.
    fn follow(&mut self, plan: &FramePlan, pass: &Pass) -> Result<(), Error> {
        let colors = match (pass, pass.output()) {
            (Pass::Copy(copy), _) => {
                self.drawn.copy(copy);
                Some(self.colors_of(copy.from)?.map(|end| cropped(&end, copy.rect)))
            }
            _ => self.bound_outputs(plan, pass)?,
        };
        if let Some((ends, (target, rect))) = colors.zip(pass.output()) {
            let held = self.colors_of(target)?;
            self.ranges
                .insert(target, [0, 1].map(|end| ImageData::Color(pasted(&held[end], &ends[end], rect))));
        }
        Ok(())
    }

    /// Returns the range of the pass's 8-bit colours, if it writes any, and keeps the range of its other output.
    ///
    /// A pass that draws geometry has a *surfaces* image beside its colours, whose *planes* hold such values as depth.
    /// Any other pass has only its output image, which may hold floats.
    fn bound_outputs(&mut self, plan: &FramePlan, pass: &Pass) -> Result<Option<[Picture; 2]>, Error> {
        // The reference's own images stand in as the evidence, since only the ranges are wanted.
        let surfaces = pass.surfaces().map(|image| self.reference.read_image(image)).transpose()?;
        let mut output = pass.output().map(|(image, _)| self.reference.read_image(image)).transpose()?;
        if let (Some(ImageData::Color(picture)), Some((_, rect))) = (&mut output, pass.output()) {
            *picture = cropped(picture, rect);
        }
        let evidence = surfaces
            .iter()
            .fold(Evidence::default(), |evidence, planes| evidence.image(planes).keeping_plane_ranges());
        let verdict = self.judge_pass(plan, pass, output.iter().fold(evidence, Evidence::image))?;
        // Two ends, of planes at 16 bytes a pixel and of colours at 4.
        let pixels = pass.output().map_or(0, |(_, rect)| rect.size.area() as u64);
        memory::ensure(Activity::Judging, 40 * pixels)?;
        // With no surfaces image, the verdict's planes are the output image's floats.
        let planes = pass.surfaces().or(pass.output().map(|(image, _)| image));
        self.ranges.extend(planes.zip(verdict.allowed_planes().cloned()));
        Ok(matches!(output, Some(ImageData::Color(_))).then(|| verdict.allowed_pictures()))
    }

    fn colors_of(&mut self, image: ImageId) -> Result<[Picture; 2], Error> {
        let ends = match self.ranges.get(&image) {
            Some(range @ [ImageData::Color(end), _]) => {
                // A copy of both ends, and what the caller makes of it.
                memory::ensure(Activity::Judging, 16 * end.size().area() as u64)?;
                range.clone()
            }
            Some(range) => range.clone(),
            None => self.reference.read_image(image).map(|exact| [exact.clone(), exact])?,
        };
        let [low, high] = ends.map(ImageData::into_picture);
        low.zip(high).map(Into::into).ok_or_else(|| Error::Machine(format!("{image} holds no colour")))
    }
}

fn pasted(under: &Picture, part: &Picture, rect: Rect) -> Picture {
    let in_part = |x: u32, y: u32| part.get(x.checked_sub(rect.x)?, y.checked_sub(rect.y)?);
    Picture::from_fn(under.size(), |x, y| in_part(x, y).or(under.get(x, y)).unwrap_or_default())
}
