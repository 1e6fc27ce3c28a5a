//! A failure's pictures, in the terms in which the review page's server gives them to the viewer.

use std::error::Error;

use serde_json::{Value, json};
use viewproof_base::Picture;
use viewproof_base::memory::{self, Activity};

use crate::snapshot::difference::{CHANGED, Difference};
use crate::snapshot::frames::FramePairs;
use crate::snapshot::pair::on_one_scale;
use crate::snapshot::png::{self, LfsPointer};

/// Once a sequence's pictures have this many bytes, its other frames are left out.
const MAX_SEQUENCE_BYTES: usize = 8 << 20;
const SNAPSHOT_SIDES: [&str; 2] = ["approved", "new"];

pub(super) struct Image {
    pub caption: String,
    pub png: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Exhibit {
    /// Each is here once, however many frames have it. Those of the first frame come first.
    pub(super) images: Vec<Image>,
    /// How many images the first frame has.
    pub(super) first_images: usize,
    /// What `picture.js` takes as a change, for each frame. A picture in it has the place of its `image`.
    pub(super) changes: Vec<Value>,
    /// The place of the frame to show first.
    pub(super) first: usize,
}

fn decoded(png: &[u8]) -> Result<Picture, Box<dyn Error>> {
    LfsPointer::refuse(png)?;
    png::decode(png)
}

impl Exhibit {
    /// Of two pictures of which neither is a snapshot.
    pub fn of_peers(names: [&str; 2], pictures: [&Picture; 2]) -> Self {
        let mut exhibit = Self::default();
        let words = |difference: &Difference| difference.between_peers(names);
        exhibit.changes = vec![exhibit.change(names, pictures.map(Some), words, Vec::new())];
        exhibit.first_images = exhibit.images.len();
        exhibit
    }

    /// Of a snapshot's files, of which either may be a sequence.
    pub fn of_snapshot(approved: Option<&[u8]>, new: &[u8]) -> Self {
        let mut exhibit = Self::default();
        let Some(frames) = FramePairs::of(approved, Some(new)) else {
            exhibit.changes = vec![exhibit.change_of_files([approved, Some(new)], Vec::new())];
            exhibit.first_images = exhibit.images.len();
            return exhibit;
        };
        exhibit.first = frames.first_changed();
        exhibit.changes = vec![Value::Null; frames.count().max(1)];
        let mut places = Vec::from_iter(0..exhibit.changes.len());
        places.sort_by_key(|&place| !frames.has_changed(place));
        for place in places {
            let mut problems = frames.problems.clone();
            let mut files = frames.files_at(place);
            if exhibit.images.iter().map(|image| image.png.len()).sum::<usize>() > MAX_SEQUENCE_BYTES {
                problems
                    .push("The page has no room for this frame. `viewproof review --from` shows it.".into());
                files = [None; 2];
            }
            exhibit.changes[place] = exhibit.change_of_files(files, problems);
            if place == exhibit.first {
                exhibit.first_images = exhibit.images.len();
                exhibit.changes[place]["frames"] = frames.summary(place);
            }
        }
        exhibit
    }

    /// Returns the file of the first frame's picture on this side: `old`, `new` or `difference`.
    pub fn png_of(&self, side: &str) -> Option<&[u8]> {
        let place = self.changes[self.first][side]["image"].as_u64()?;
        Some(&self.images[place as usize].png)
    }

    fn change_of_files(&mut self, files: [Option<&[u8]>; 2], mut problems: Vec<String>) -> Value {
        let pictures = [0, 1].map(|side| {
            let say = |cause| format!("The {} picture cannot be shown: {cause}.", SNAPSHOT_SIDES[side]);
            decoded(files[side]?).map_err(|cause| problems.push(say(cause))).ok()
        });
        self.change(SNAPSHOT_SIDES, pictures.each_ref().map(Option::as_ref), Difference::to_string, problems)
    }

    fn change(
        &mut self,
        names: [&str; 2],
        pictures: [Option<&Picture>; 2],
        words: impl Fn(&Difference) -> String,
        mut problems: Vec<String>,
    ) -> Value {
        let mut change = self.compared(names, pictures, words).unwrap_or_else(|cause| {
            problems.push(format!("The pictures cannot be shown: {cause}."));
            json!({})
        });
        change["problems"] = json!(problems);
        change
    }

    fn compared(
        &mut self,
        names: [&str; 2],
        [old, new]: [Option<&Picture>; 2],
        words: impl Fn(&Difference) -> String,
    ) -> Result<Value, Box<dyn Error>> {
        // Each is held as it is shown, as a part of the difference, and as a file.
        let area = old.iter().chain(&new).map(|picture| picture.size().area() as u64).sum::<u64>();
        memory::ensure(Activity::Saving, 16 * area)?;
        let (shown, legend) = on_one_scale(old, new)?;
        let mut change = json!({ "names": names, "legend": legend });
        for ((side, name), picture) in ["old", "new"].into_iter().zip(names).zip(&shown) {
            if let Some(picture) = picture {
                change[side] = self.add(name, picture)?;
            }
        }
        if let Some((old, new)) = old.zip(new) {
            let difference = Difference::between(old, new, 0);
            let mut entry =
                self.add("the pixels that differ", &Difference::picture(old, new, |_, _| CHANGED))?;
            entry["words"] = json!(words(&difference));
            entry["regions"] = json!(difference.regions);
            entry["outside_range"] = Value::Null;
            change["difference"] = entry;
        }
        Ok(change)
    }

    fn add(&mut self, caption: &str, picture: &Picture) -> Result<Value, Box<dyn Error>> {
        let png = png::encode(picture)?;
        let place = self.images.iter().position(|image| image.png == png).unwrap_or(self.images.len());
        if place == self.images.len() {
            self.images.push(Image { caption: caption.into(), png });
        }
        Ok(json!({ "image": place, "width": picture.size().width(), "height": picture.size().height() }))
    }
}
