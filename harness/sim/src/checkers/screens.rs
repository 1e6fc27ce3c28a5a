//! A window holds its views' pictures over black, in drawing order. The shared target holds each view's last.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use viewproof_core::backend::Backend;
use viewproof_core::engine::{FrameReport, PresentedWindow, ViewId};
use viewproof_core::output::Picture;
use viewproof_core::plan::{ImageId, Submission};
use viewproof_core::{Rect, Size};

use super::from_scratch::picture_in;
use super::pixels::{self, ExpectedPicture};
use crate::broken::{Checked, Valid, check};
use crate::log::Log;
use crate::marks::Mark;
use crate::product::facts::Facts;
use crate::product::props::ViewSlot;
use crate::product::screens::{Placement, shared_target_size};
use crate::rules;

/// No subscriber gets these images, so each is read from the device when its plan has run.
pub(crate) struct DueImage {
    submission: Submission,
    image: ImageId,
    name: String,
    expected: Option<ExpectedPicture>,
}

pub(crate) type DueImages = Rc<RefCell<Vec<DueImage>>>;

pub(super) fn check_images(due: &DueImages, ran: Submission, device: &mut dyn Backend, log: &Log) -> Checked {
    due.borrow_mut().extract_if(.., |due| due.submission == ran).try_for_each(|due| {
        let read = || picture_in(device, due.image).valid();
        pixels::check(due.expected.as_ref(), read, format_args!("{}", due.name), log)
    })
}

/// Copies `part` of `from` to `corner`. What lies outside is cut off.
pub(super) fn pasted(under: &Picture, from: &Picture, part: Rect, [left, top]: [u32; 2]) -> Picture {
    let pasted_at = |x: u32, y: u32| {
        let x = x.checked_sub(left)?;
        let y = y.checked_sub(top)?;
        (x < part.size.width() && y < part.size.height()).then(|| from.get(part.x + x, part.y + y))?
    };
    Picture::from_fn(under.size(), |x, y| pasted_at(x, y).or(under.get(x, y)).unwrap_or_default())
}

pub(super) fn black(size: Size) -> Picture {
    Picture::from_fn(size, |_, _| [0, 0, 0, 255])
}

/// A view of this frame, as it stood when it drew.
struct Drawn {
    picture: Option<Rc<Picture>>,
    blit: Option<(Placement, Rect)>,
    is_sharing: bool,
}

pub(crate) struct Screens {
    pub due: DueImages,
    drawn: BTreeMap<ViewId, Drawn>,
    /// What the shared target holds, unless it is still black.
    target: Option<Rc<Picture>>,
}

impl Screens {
    pub fn new(due: DueImages) -> Self {
        Self { due, drawn: BTreeMap::new(), target: None }
    }

    pub fn clear_target(&mut self) {
        self.target = None;
    }

    pub fn begin_frame(&mut self) {
        self.drawn.clear();
    }

    pub fn view_draws(&mut self, slot: ViewSlot, facts: &Facts, expected: Option<ExpectedPicture>) {
        let view = &facts.views[&slot];
        let picture = expected.map(|expected| expected.picture);
        if let Some(picture) = picture.as_ref().filter(|_| view.is_sharing) {
            let under = self.target.take().unwrap_or_else(|| black(shared_target_size()).into());
            self.target = Some(pasted(&under, picture, Rect::whole(view.size), slot.cell()).into());
        }
        let placement = view.placement.filter(|placement| facts.windows[&placement.window].1.area() > 0);
        let blit = placement.map(|placement| (placement, view.blitted_part()));
        self.drawn.insert(view.id, Drawn { picture, blit, is_sharing: view.is_sharing });
    }

    /// `taken` has the views that a subscriber has kept off the screen.
    pub fn check_frame(
        &mut self,
        facts: &Facts,
        report: &FrameReport,
        taken: &[ViewId],
        submission: Submission,
    ) -> Checked {
        let expect = |image, name: &str, picture: Option<Rc<Picture>>, mark| {
            let name = format!("{name} in frame {}", report.frame);
            let expected = picture.map(|picture| ExpectedPicture::new(picture, [mark]));
            self.due.borrow_mut().push(DueImage { submission, image, name, expected });
        };
        if let Some(view) = report.views.iter().find(|view| self.drawn[&view.id].is_sharing) {
            expect(view.target, "the shared target", self.target.clone(), Mark::SharedTargetChecked);
        }
        for (&key, &(id, size)) in &facts.windows {
            let window = report.windows.iter().find(|window| window.id == id);
            let mut picture = Some(black(size));
            for view in self.blitted(key, window, facts, report, taken)? {
                let pieces = picture.zip(view.picture.as_ref()).zip(view.blit);
                picture =
                    pieces.map(|((under, from), (place, part))| pasted(&under, from, part, place.corner));
            }
            if let Some(window) = window {
                expect(window.image, &format!("window {key}"), picture.map(Rc::new), Mark::WindowChecked);
            }
        }
        Ok(())
    }

    /// The views in a window, in drawing order. One that a callback has closed or let go may be there or not.
    fn blitted(
        &self,
        key: u8,
        window: Option<&PresentedWindow>,
        facts: &Facts,
        report: &FrameReport,
        taken: &[ViewId],
    ) -> Checked<Vec<&Drawn>> {
        let mut blitted = Vec::new();
        for view in &report.views {
            let drawn = &self.drawn[&view.id];
            let is_there = window.is_some_and(|window| window.blits.iter().any(|blit| blit.view == view.id));
            let may = drawn.blit.is_some_and(|(place, _)| place.window == key) && !taken.contains(&view.id);
            let must = may && view.present && facts.views.values().any(|open| open.id == view.id);
            check!(
                if is_there { may } else { !must },
                rules::ONLY_TAKERS_SKIP_THE_BLIT,
                "in frame {} window {key} {} view {}",
                report.frame,
                if is_there { "wrongly has" } else { "lacks" },
                view.name
            );
            if is_there {
                blitted.push(drawn);
            }
        }
        Ok(blitted)
    }
}
