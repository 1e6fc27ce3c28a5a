//! A delivered picture equals that view alone, drawn from the facts, unless it hangs on a world that was loading.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::rc::Rc;

use viewproof_core::backend::Backend;
use viewproof_core::model::Model;
use viewproof_core::output::{self, Picture};
use viewproof_core::stream::{Area, ChunkPos, ENTITY_INTERVAL_TICKS};
use viewproof_core::{Pose, Size, srgb};

use super::from_scratch::{Actor, Identity, Solo, Take};
use crate::broken::{Broken, Checked, Valid};
use crate::log::Log;
use crate::marks::Mark;
use crate::product::facts::{Facts, Land, ViewFacts};
use crate::product::props::{Hue, PropShape, RADIUS_CHUNKS, ViewEffect, ViewSlot};
use crate::product::{Drawing, Opener};
use crate::rules;

/// After this many frames of a whole world, every entity has glided to where the server has it.
pub(crate) const GLIDE_FRAMES: u32 = ENTITY_INTERVAL_TICKS as u32 + 2;

#[derive(Clone)]
pub(crate) enum ExpectedPicture {
    /// Nothing is drawn, or the picture hangs on earlier ones of a world that was still loading.
    Unknown,
    /// Any part of this dimension may have come, and nothing of the other.
    Loading(Hue),
    Exactly(Rc<Picture>, Option<Mark>),
}

impl ExpectedPicture {
    pub fn check(&self, pixels: &output::Pixels<'_>, frame: Arguments<'_>, log: &Log) -> Checked {
        log.count_picture(matches!(self, Self::Exactly(..)));
        let (actual, expected, mark) = match self {
            Self::Unknown => return Ok(()),
            Self::Loading(_) => (pixels.to_picture(), None, Some(Mark::LoadingChecked)),
            Self::Exactly(picture, mark) => (pixels.to_picture(), Some(&**picture), *mark),
        };
        mark.into_iter().for_each(|mark| log.reach(mark));
        log.digest(actual.pixels().as_flattened());
        let rule = if expected.is_some() {
            rules::PIXELS_MATCH_THE_VIEW_ALONE
        } else {
            rules::DIMENSIONS_STAY_APART
        };
        Broken::in_pixels(rule, frame, (actual, expected), |[x, y], pixel| match self {
            Self::Loading(hue) => !hue.allows(pixel),
            _ => expected.is_some_and(|expected| expected.get(x, y) != Some(pixel)),
        })
    }
}

/// What a view last drew.
struct LastDrawn {
    shot: Option<Take>,
    expected: ExpectedPicture,
    /// It has drawn every frame that the view's history holds.
    twin: Option<Solo>,
}

struct Studio {
    open: Opener,
    /// It holds nothing between two pictures.
    scratch: Box<dyn Backend>,
    /// Each dimension's blocks around a chunk, by the connection and how many fills it has made there.
    lands: BTreeMap<(Hue, ChunkPos, u64, usize), (Model, Pose)>,
}

pub(crate) struct PixelChecker {
    studio: Option<Studio>,
    views: BTreeMap<ViewSlot, LastDrawn>,
    log: Rc<Log>,
}

impl PixelChecker {
    pub fn new(drawing: &Drawing, log: Rc<Log>) -> Checked<Self> {
        let studio = |open: Opener| open().map(|scratch| Studio { open, scratch, lands: BTreeMap::new() });
        Ok(Self { studio: drawing.0.clone().map(studio).transpose().valid()?, views: BTreeMap::new(), log })
    }

    /// The view has no picture and no history any more.
    pub fn forget(&mut self, slot: ViewSlot) {
        self.views.remove(&slot);
    }

    pub fn forget_all(&mut self) {
        self.views.clear();
    }

    /// What the view draws now. A view that it shows has been asked first.
    pub fn expect(&mut self, slot: ViewSlot, facts: &Facts, seconds: f64) -> Checked<ExpectedPicture> {
        let view = &facts.views[&slot];
        let inset = view.inset.filter(|_| self.studio.is_some()).map(|producer| self.shown(producer, facts));
        let Some(studio) = &mut self.studio else { return Ok(ExpectedPicture::Unknown) };
        let memory = self.views.entry(slot).or_insert(LastDrawn {
            shot: None,
            expected: ExpectedPicture::Unknown,
            twin: None,
        });
        let (eye, mut figures) = (facts.eye(view).expect("a view that draws has an eye"), Vec::new());
        if let Some(land) = &facts.land {
            let needed = if land.entities.is_empty() { 1 } else { GLIDE_FRAMES };
            if view.look == ViewEffect::Taa || view.ready_frames < needed {
                let is_plain = view.look != ViewEffect::Taa && view.inset.is_none();
                (memory.shot, memory.expected) = (
                    None,
                    if is_plain {
                        ExpectedPicture::Loading(view.dimension)
                    } else {
                        ExpectedPicture::Unknown
                    },
                );
                return Ok(memory.expected.clone());
            }
            figures = studio.figures_of(land, view, eye)?;
        }
        for placed in &facts.placed {
            let is_drawn = placed.is_drawn_in(slot, eye);
            let is_drawn_elsewhere = || ViewSlot::ALL.iter().any(|other| placed.is_drawn_in(*other, eye));
            self.log.reach_if(!is_drawn && is_drawn_elsewhere(), Mark::ModelGated);
            let (identity, model) = (Identity::Mount(placed.serial), placed.shape.model().clone());
            figures.push(Actor { identity, model, pose: placed.pose, is_drawn });
        }
        let moves = figures.iter().any(|figure| figure.is_drawn && !figure.model.clips().is_empty());
        let (is_known, seconds) = (!matches!(inset, Some(None)), if moves { seconds } else { 0.0 });
        let shot =
            Take { slot, look: view.look, size: view.size, eye, figures, seconds, inset: inset.flatten() };
        let (picture, mark) = match &mut memory.twin {
            twin if view.look == ViewEffect::Taa => {
                let solo =
                    twin.take().map_or_else(|| Solo::new(&shot, (studio.open)().valid()?).valid(), Ok)?;
                (twin.insert(solo).draw(&shot).valid()?, Some(Mark::HistoryChecked))
            }
            _ if is_known && memory.shot.as_ref() == Some(&shot) => return Ok(memory.expected.clone()),
            _ => (shot.draw(&mut *studio.scratch).valid()?, facts.land.as_ref().map(|_| Mark::WorldChecked)),
        };
        memory.expected =
            if is_known { ExpectedPicture::Exactly(picture.into(), mark) } else { ExpectedPicture::Unknown };
        memory.shot = is_known.then_some(shot);
        Ok(memory.expected.clone())
    }

    /// What a reader gets of a view, if that is known.
    fn shown(&self, producer: ViewSlot, facts: &Facts) -> Option<Rc<Picture>> {
        let flat = |color| Some(Picture::from_fn(Size::new(1, 1).ok()?, |_, _| color).into());
        let [r, g, b] = producer.background();
        match self.views.get(&producer).map(|memory| &memory.expected) {
            Some(ExpectedPicture::Exactly(picture, _)) => Some(picture.clone()),
            Some(_) => None,
            None if facts.views.contains_key(&producer) => {
                self.log.reach(Mark::ReadUndrawn);
                flat(srgb::encode([r, g, b, 1.0]))
            }
            None => flat([0; 4]),
        }
    }
}

impl Studio {
    /// The blocks and entities in range, made with no server, subscription or mesh cache.
    fn figures_of(&mut self, land: &Land, view: &ViewFacts, eye: Pose) -> Checked<Vec<Actor>> {
        let (hue, center) = (view.dimension, ChunkPos::holding(eye.position));
        let area = Area::new(hue.name(), center, RADIUS_CHUNKS).valid()?;
        let fills = || land.fills.iter().filter(|(of, _)| *of == hue).map(|(_, fill)| *fill);
        let key = (hue, center, land.serial, fills().count());
        let (model, pose) = match self.lands.get(&key) {
            Some(made) => made.clone(),
            None => {
                let made = hue.dimension().with_fills(fills()).to_model(&area, &hue.style()).valid()?;
                self.lands.entry(key).or_insert(made).clone()
            }
        };
        let near = land
            .entities
            .iter()
            .filter(|(_, (of, pose))| *of == hue && area.shows(ChunkPos::holding(pose.position)));
        let entities = near.map(|(name, &(_, pose))| Actor {
            identity: Identity::Entity(name.clone()),
            model: PropShape::Rock.model().clone(),
            pose,
            is_drawn: true,
        });
        Ok([Actor { identity: Identity::Land(key), model, pose, is_drawn: true }]
            .into_iter()
            .chain(entities)
            .collect())
    }
}
