//! The verdict on a picture of a scene file, from a renderer that nothing else is known of.

use std::collections::HashMap;

use viewproof_core::Rect;
use viewproof_core::backend::Backend;
use viewproof_core::output::Picture;
use viewproof_core::plan::{FramePlan, ImageId, Pass, ScenePass};
use viewproof_reference::Reference;
use viewproof_reference::verdict::{Evidence, Profile, Verdict};
use viewproof_scene::Scene;

use crate::{Error, Run};

/// Judges `picture` as one frame of one view. With no name, the view is `main`, or else the only one.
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
    let (mut run, mut chain) = (
        Run::new(scene).discarding(),
        Chain { reference: Reference::new(), profile, ranges: HashMap::new() },
    );
    let mut previous = None;
    for number in 1..=frame {
        run.next_frame(&mut chain.reference)?;
        let plan = run.engine().last_plan();
        if scene.reads_pictures() {
            chain.follow(plan)?;
        }
        if number == frame {
            let mut verdict = chain.judge(plan, pass_of(plan, view, number)?, picture)?;
            previous.iter().for_each(|previous| verdict.compare_with_previous(previous, picture));
            return Ok(verdict);
        } else if number + 1 == frame {
            previous = pass_of(plan, view, number).and_then(|pass| chain.judge(plan, pass, picture)).ok();
        }
    }
    unreachable!("the last frame returns")
}

fn pass_of<'a>(plan: &'a FramePlan, view: Option<&str>, frame: u32) -> Result<&'a ScenePass, Error> {
    let names: Vec<&str> = plan.scene_passes().map(|pass| &*pass.view).collect();
    let wanted = view.unwrap_or(if let [only] = names[..] { only } else { "main" });
    let missing =
        || Error::Input(format!("frame {frame} draws no view named {wanted:?}: it draws {names:?}"));
    plan.scene_passes().find(|pass| &*pass.view == wanted).ok_or_else(missing)
}

/// The other renderer's mirrors and backdrops cannot be read, so each image is followed as a range.
struct Chain<'a> {
    reference: Reference,
    profile: &'a Profile,
    ranges: HashMap<ImageId, [Picture; 2]>,
}

impl Chain<'_> {
    fn judge(&mut self, plan: &FramePlan, pass: &ScenePass, picture: &Picture) -> Result<Verdict, Error> {
        let known = pass.inputs().filter_map(|image| Some((image, self.ranges.get(&image)?)));
        let evidence = known.fold(Evidence::default().color(picture), |evidence, (image, range)| {
            evidence.input_between(image, range)
        });
        Ok(self.reference.judge(plan, pass, self.profile, &evidence)?)
    }

    fn follow(&mut self, plan: &FramePlan) -> Result<(), Error> {
        for pass in &plan.passes {
            match pass {
                Pass::Scene(scene) => self.follow_scene(plan, scene)?,
                Pass::Copy(copy) => {
                    let range = self.range_of(copy.from)?.map(|end| cropped(&end, copy.rect));
                    self.ranges.insert(copy.to, range);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn follow_scene(&mut self, plan: &FramePlan, pass: &ScenePass) -> Result<(), Error> {
        let own = cropped(&self.read(pass.target)?, pass.rect);
        let [low, high] = self.judge(plan, pass, &own)?.allowed_pictures();
        let translucent = own.pixels().iter().any(|pixel| pixel[3] < 255);
        let end = |end: usize, x: u32, y: u32| {
            let (x, y) = (x.checked_sub(pass.rect.x)?, y.checked_sub(pass.rect.y)?);
            let ([r, g, b, _], alpha) = ([&low, &high][end].get(x, y)?, own.get(x, y)?[3]);
            // Alpha has no bounds of its own. It is the reference's, unless a neighbour's differs and an edge may have moved.
            let around = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)]
                .map(|(x, y)| own.get(x, y).map_or(alpha, |pixel| pixel[3]));
            let (least, most) =
                (around.into_iter().fold(alpha, u8::min), around.into_iter().fold(alpha, u8::max));
            Some([
                r,
                g,
                b,
                if translucent { [least.saturating_sub(1), most.saturating_add(1)][end] } else { alpha },
            ])
        };
        let held = self.range_of(pass.target)?;
        let range = [0, 1].map(|i| {
            Picture::from_fn(held[i].size(), |x, y| end(i, x, y).or(held[i].get(x, y)).unwrap_or_default())
        });
        self.ranges.insert(pass.target, range);
        Ok(())
    }

    fn range_of(&mut self, image: ImageId) -> Result<[Picture; 2], Error> {
        match self.ranges.get(&image) {
            Some(range) => Ok(range.clone()),
            None => self.read(image).map(|exact| [exact.clone(), exact]),
        }
    }

    fn read(&mut self, image: ImageId) -> Result<Picture, Error> {
        self.reference
            .read_image(image)?
            .into_picture()
            .ok_or_else(|| Error::Machine(format!("{image} holds no colour")))
    }
}

fn cropped(picture: &Picture, rect: Rect) -> Picture {
    Picture::from_fn(rect.size, |x, y| picture.get(rect.x + x, rect.y + y).unwrap_or_default())
}
