//! A delivered picture equals that view alone, drawn from the facts. Each eye of a headset is drawn as a view of its own.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::rc::Rc;

use viewproof_core::backend::Backend;
use viewproof_core::output::Picture;
use viewproof_core::{Pose, Rect, Size, srgb};
use viewproof_world::RemoteViews;

use super::from_scratch::{Actor, Identity, Solo, Take};
use super::screens::{black, pasted};
use super::worlds::{Scenery, Worlds};
use crate::broken::{Broken, Checked, Valid};
use crate::log::Log;
use crate::marks::Mark;
use crate::product::facts::Facts;
use crate::product::props::{ViewEffect, ViewSlot};
use crate::product::screens::{eye_size, eyes_of};
use crate::product::{Drawing, Opener};
use crate::rules;

#[derive(Clone)]
pub(crate) struct ExpectedPicture {
    pub picture: Rc<Picture>,
    /// What a comparison with it reaches.
    pub marks: Vec<Mark>,
    /// What another picture breaks.
    rule: &'static str,
}

impl ExpectedPicture {
    pub fn new(picture: Rc<Picture>, marks: impl IntoIterator<Item = Mark>) -> Self {
        Self { picture, marks: marks.into_iter().collect(), rule: rules::PIXELS_MATCH_THE_VIEW_ALONE }
    }
}

/// Nothing is expected in a run that draws nothing.
pub(super) fn check(
    expected: Option<&ExpectedPicture>,
    actual: impl FnOnce() -> Checked<Picture>,
    name: Arguments<'_>,
    log: &Log,
) -> Checked {
    log.count_picture(expected.is_some());
    let Some(ExpectedPicture { picture, marks, rule }) = expected else { return Ok(()) };
    let actual = actual()?;
    for mark in marks {
        log.reach(*mark);
    }
    log.digest(actual.pixels().as_flattened());
    if actual == **picture {
        return Ok(());
    }
    Broken::in_pixels(rule, name, (actual, Some(picture)), |[x, y], pixel| picture.get(x, y) != Some(pixel))
}

/// What a view last drew.
#[derive(Default)]
struct LastDrawn {
    /// For each eye.
    takes: Vec<Take>,
    picture: Option<Rc<Picture>>,
    /// For each eye. They have drawn every frame that the view's history holds.
    twins: Vec<Solo>,
}

struct Studio {
    open: Opener,
    /// It holds nothing between two pictures.
    scratch: Box<dyn Backend>,
}

impl Studio {
    fn draw(&mut self, takes: &[Take], size: Size, twins: &mut Vec<Solo>) -> Checked<Picture> {
        let mut eyes = Vec::new();
        for (eye, take) in takes.iter().enumerate() {
            if take.look == ViewEffect::Taa && eye == twins.len() {
                twins.push(Solo::new(take, (self.open)().valid()?).valid()?);
            }
            let drawn = match twins.get_mut(eye) {
                Some(twin) => twin.draw(take),
                None => take.draw(&mut *self.scratch),
            };
            eyes.push(drawn.valid()?);
        }
        if eyes.len() == 1 {
            return Ok(eyes.remove(0));
        }
        let beside = |under, (eye, index): (&Picture, u32)| {
            pasted(&under, eye, Rect::whole(eye.size()), [index * eye.size().width(), 0])
        };
        Ok(eyes.iter().zip(0..).fold(black(size), beside))
    }
}

pub(crate) struct PixelChecker {
    studio: Option<Studio>,
    worlds: Worlds,
    views: BTreeMap<ViewSlot, LastDrawn>,
    log: Rc<Log>,
}

impl PixelChecker {
    pub fn new(drawing: &Drawing, log: Rc<Log>) -> Checked<Self> {
        let studio = |open: Opener| open().map(|scratch| Studio { open, scratch });
        let studio = drawing.0.clone().map(studio).transpose().valid()?;
        Ok(Self { studio, worlds: Worlds::default(), views: BTreeMap::new(), log })
    }

    /// The view has no picture and no history any more.
    pub fn forget(&mut self, slot: ViewSlot) {
        self.views.remove(&slot);
    }

    pub fn forget_history(&mut self, slot: ViewSlot) {
        self.views.entry(slot).or_default().twins.clear();
    }

    pub fn forget_all(&mut self) {
        self.views.clear();
    }

    /// What the view draws now. Every view that draws before it has been asked.
    pub fn expect(
        &mut self,
        slot: ViewSlot,
        facts: &Facts,
        client: Option<&RemoteViews>,
        seconds: f64,
    ) -> Checked<Option<ExpectedPicture>> {
        if self.studio.is_none() {
            return Ok(None);
        }
        let view = &facts.views[&slot];
        let head = facts.eye(view).expect("a view that draws has an eye");
        let world = facts.land.as_ref().zip(client);
        let scenery = world.map(|(land, client)| self.worlds.scenery(land, view, head, client));
        let scenery = scenery.transpose().valid()?.unwrap_or_default();
        let take = |eye, size| self.take(slot, facts, &scenery, (eye, size), seconds);
        let takes = if view.is_stereo {
            eyes_of(head).map(|eye| take(eye, eye_size())).into()
        } else {
            vec![take(head, view.size)]
        };

        let last = self.views.entry(slot).or_default();
        let has_history = view.look == ViewEffect::Taa;
        if let Some(studio) = self.studio.as_mut().filter(|_| has_history || last.takes != takes) {
            last.picture = Some(studio.draw(&takes, view.size, &mut last.twins)?.into());
            last.takes = takes;
        }
        let marks = [
            (has_history, Mark::HistoryChecked),
            (has_history && world.is_some(), Mark::HistoryOfWorldChecked),
            (world.is_some() && !scenery.is_loading, Mark::WorldChecked),
            (scenery.is_loading, Mark::LoadingChecked),
            (view.is_stereo, Mark::HeadsetChecked),
        ];
        let marks = marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect();
        let rule = if scenery.has_strays {
            rules::DIMENSIONS_STAY_APART
        } else {
            rules::PIXELS_MATCH_THE_VIEW_ALONE
        };
        Ok(last.picture.clone().map(|picture| ExpectedPicture { picture, marks, rule }))
    }

    fn take(
        &self,
        slot: ViewSlot,
        facts: &Facts,
        scenery: &Scenery,
        (eye, size): (Pose, Size),
        seconds: f64,
    ) -> Take {
        let view = &facts.views[&slot];
        let mut figures = scenery.actors.clone();
        for placed in &facts.placed {
            let is_drawn = placed.is_drawn_in(slot, eye);
            let is_drawn_elsewhere = || ViewSlot::ALL.iter().any(|other| placed.is_drawn_in(*other, eye));
            self.log.reach_if(!is_drawn && is_drawn_elsewhere(), Mark::ModelGated);
            let identity = Identity::Mount(placed.serial);
            let model = placed.shape.model().clone();
            figures.push(Actor { identity, model, pose: placed.pose, is_drawn });
        }
        let moves = figures.iter().any(|figure| figure.is_drawn && !figure.model.clips().is_empty());
        let inset = view.producer().map(|producer| self.shown(producer, facts));
        Take { slot, look: view.look, size, eye, figures, seconds: if moves { seconds } else { 0.0 }, inset }
    }

    /// What a reader gets of a view.
    fn shown(&self, producer: ViewSlot, facts: &Facts) -> Rc<Picture> {
        let flat = |color| Picture::from_fn(Size::new(1, 1).expect("it is small"), |_, _| color).into();
        let [r, g, b] = producer.background();
        match self.views.get(&producer).and_then(|last| last.picture.clone()) {
            Some(picture) => picture,
            None if facts.views.contains_key(&producer) => {
                self.log.reach(Mark::ReadUndrawn);
                flat(srgb::encode([r, g, b, 1.0]))
            }
            None => flat([0; 4]),
        }
    }
}
