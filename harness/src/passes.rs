//! A view's passes, as the verdict goes through them.

use viewproof_core::output::Picture;
use viewproof_core::plan::{FramePlan, Pass};
use viewproof_core::{Rect, Size};

use crate::Error;

/// The passes that draw one view or window.
pub(crate) struct ViewPasses<'a> {
    /// Those that draw into buffers, in order.
    pub earlier: Vec<&'a Pass>,
    /// For each eye, the pass that draws into the view's target, and its part of the view's picture.
    pub last: Vec<(&'a Pass, Rect)>,
}

impl<'a> ViewPasses<'a> {
    pub fn of(plan: &'a FramePlan, view: &str) -> Option<Self> {
        let (target, _) = plan.passes_of(view).last()?.output()?;
        let mut passes = Self { earlier: Vec::new(), last: Vec::new() };
        let mut left = 0;
        for pass in plan.passes_of(view) {
            match pass.output().filter(|(image, _)| *image == target) {
                Some((_, Rect { size, .. })) => {
                    passes.last.push((pass, Rect { x: left, y: 0, size }));
                    left += size.width();
                }
                None => passes.earlier.push(pass),
            }
        }
        Some(passes)
    }

    /// Each eye's part of the view's picture.
    pub fn split(&self, picture: &Picture) -> Result<Vec<Picture>, Error> {
        let (width, height) =
            self.last.last().map_or((0, 0), |(_, rect)| (rect.x + rect.size.width(), rect.size.height()));
        match Size::new(width, height)? {
            size if size == picture.size() => {
                Ok(self.last.iter().map(|(_, rect)| cropped(picture, *rect)).collect())
            }
            size => Err(Error::Input(format!("the image is {}, but the view is {size}", picture.size()))),
        }
    }
}

pub(crate) fn cropped(picture: &Picture, rect: Rect) -> Picture {
    if rect.size == picture.size() {
        picture.clone()
    } else {
        Picture::from_fn(rect.size, |x, y| picture.get(rect.x + x, rect.y + y).unwrap_or_default())
    }
}
