//! The images that belong to one view.

use crate::output::ChannelOrder;
use crate::plan::{Alpha, ImageFormat, ImageId, Recorder};
use crate::{Rect, Size};

pub(super) const RGBA: ImageFormat = ImageFormat::Color(ChannelOrder::Rgba);

/// An image that is made when it is first needed.
#[derive(Debug, Default)]
pub(super) struct ImageSlot(Option<ImageId>);

impl ImageSlot {
    /// Whoever changes the size or the format releases the slot first.
    pub fn get(
        &mut self,
        recorder: &mut Recorder,
        size: Size,
        format: ImageFormat,
        fill: [u8; 4],
    ) -> ImageId {
        *self.0.get_or_insert_with(|| recorder.create_image(size, format, fill))
    }

    pub fn release(&mut self, recorder: &mut Recorder) {
        if let Some(image) = self.0.take() {
            recorder.release(image);
        }
    }
}

/// A view's picture as models sample it.
///
/// It is a copy, so a view can show itself. The copies alternate between two images, so that the picture from
/// the start of the frame is still there at its end.
#[derive(Debug, Default)]
pub(super) struct Shown {
    copies: [ImageSlot; 2],
    turn: usize,
    pub current: Option<ImageId>,
    pub at_frame_start: Option<ImageId>,
    blank: ImageSlot,
    blank_color: [u8; 4],
}

impl Shown {
    pub fn refresh(&mut self, recorder: &mut Recorder, (from, rect): (ImageId, Rect)) {
        self.turn ^= 1;
        let copy = self.copies[self.turn].get(recorder, rect.size, ImageFormat::Sampled, [0; 4]);
        recorder.copy(from, rect, copy, Alpha::Keep);
        self.current = Some(copy);
    }

    /// What a view reads as before it has been drawn.
    pub fn blank(&mut self, recorder: &mut Recorder, color: [u8; 4]) -> ImageId {
        if std::mem::replace(&mut self.blank_color, color) != color {
            self.blank.release(recorder);
        }
        self.blank.get(recorder, Size::ONE_PIXEL, ImageFormat::Sampled, color)
    }

    pub fn release(&mut self, recorder: &mut Recorder) {
        for slot in self.copies.iter_mut().chain([&mut self.blank]) {
            slot.release(recorder);
        }
        self.current = None;
        self.at_frame_start = None;
    }
}

#[derive(Debug, Default)]
pub(super) struct Pictures {
    /// Unused while the view shares a target.
    pub target: ImageSlot,
    pub shown: Shown,
    /// Where the view last drew.
    pub drawn: Option<(ImageId, Rect)>,
}

impl Pictures {
    pub fn release(&mut self, recorder: &mut Recorder) {
        self.target.release(recorder);
        self.shown.release(recorder);
        self.drawn = None;
    }
}
