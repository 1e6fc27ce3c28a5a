//! One pending snapshot, decoded and compared.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};
use viewproof_core::output::Picture;
use viewproof_core::private::lock;
use viewproof_device::blame::Cause;
use viewproof_device::snapshot::frames::FramePairs;
use viewproof_device::snapshot::pair::{Pair, on_one_scale, texels_at};
use viewproof_device::snapshot::png::digests_in;
use viewproof_reference::verdict::Profile;
use viewproof_scene::Scene;

use super::session::Refusal;
use super::text::TextDifference;
use crate::device::snapshot::difference::{CHANGED, Difference};
use crate::snapshots::{Contents, Snapshot};
use crate::{files, verify};

/// Enough for the one that is shown, the next, and two that were just left.
const MAX_KEPT: usize = 4;
/// A pixel that has changed, but whose old value a conforming device could still draw.
const WITHIN_RANGE: [u8; 4] = [255, 190, 40, 255];

/// What all frames of a pending snapshot share.
struct PendingFiles {
    snapshot: Snapshot,
    contents: Contents,
    can_accept: bool,
    frames: Option<FramePairs>,
}

/// A pending picture or text, or one frame of a pending sequence.
pub(super) struct PendingChange {
    files: Arc<PendingFiles>,
    /// Which frame it is, from 0.
    place: usize,
    old: Option<Picture>,
    new: Option<Picture>,
    /// The approved one and the new one as the page draws them, which is on one scale.
    pub shown: [Option<Picture>; 2],
    /// What that scale is, unless they are 8-bit colour.
    legend: Option<String>,
    /// Why a picture that is there cannot be shown.
    problems: Vec<String>,
    difference: Option<Difference>,
    /// The first pass that changed, if both pictures are from a `TestGpu`.
    cause: Option<Cause>,
    /// The file name of the capture that the failing test leaves.
    pub capture_name: Option<String>,
    /// What has changed, if it is a text snapshot.
    text: Option<TextDifference>,
    /// The least and the greatest allowed colours, if the snapshot's scene still draws the pending picture.
    range: OnceLock<Option<[Picture; 2]>>,
}

impl PendingChange {
    /// With no `place`, it is the first frame that differs.
    fn new(files: Arc<PendingFiles>, place: Option<usize>) -> Self {
        let PendingFiles { contents, frames, .. } = &*files;
        let place = place.or(frames.as_ref().map(FramePairs::first_changed)).unwrap_or(0);
        let ([approved_png, pending_png], mut problems) = match frames {
            Some(frames) => (frames.files_at(place), frames.problems.clone()),
            None => ([contents.approved_png(), contents.pending_png()], Vec::new()),
        };
        let [old, new] = [("approved", approved_png), ("new", pending_png)].map(|(which, png)| {
            let say = |cause| problems.push(format!("The {which} picture cannot be shown: {cause}."));
            files::decode_snapshot(png?).map_err(say).ok()
        });
        let difference = old.as_ref().zip(new.as_ref()).map(|(old, new)| Difference::between(old, new, 0));
        let is_to_explain = frames.as_ref().is_none_or(|frames| frames.has_changed(place));
        let [old_passes, new_passes] =
            [approved_png, pending_png].map(|png| digests_in(png?).filter(|_| is_to_explain));
        let pair = old.as_ref().zip(new.as_ref()).map(|(old, new)| Pair::new(old, new));
        let passes =
            new_passes.as_ref().zip(old_passes).filter(|_| !pair.is_some_and(|it| it.only_lacks_texels()));
        let cause = passes.map(|(new, old)| new.cause_since(&old));
        let (shown, legend) = on_one_scale(old.as_ref(), new.as_ref()).unwrap_or_else(|cause| {
            problems.push(format!("The pictures cannot be shown: {cause}."));
            Default::default()
        });
        let capture_name = new_passes.map(|passes| passes.capture);
        let approved_text = contents.approved_text();
        let text = contents
            .pending_text()
            .map(|new| TextDifference::between(approved_text.unwrap_or_default(), new));
        if text.is_some() && contents.approved_png().is_some() {
            problems.push(
                "A picture is approved under this name, and accepting puts the text in its place.".into(),
            );
        }
        if new.is_some() && approved_text.is_some() {
            problems.push(
                "A text is approved under this name, and accepting puts the picture in its place.".into(),
            );
        }
        if let Some(objection) = contents.objection() {
            problems.push(format!("It cannot be accepted, since {objection}."));
        }
        let range = OnceLock::new();
        Self { files, place, old, new, shown, legend, problems, difference, cause, capture_name, text, range }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.files.snapshot
    }

    fn draw_range(&self) -> Option<[Picture; 2]> {
        let (scene, view, frame) = self.snapshot().origin()?;
        let scene = Scene::open(scene).ok()?;
        let verdict =
            verify(&scene, Some(&view), frame, self.new.as_ref()?, &Profile::any_renderer()).ok()?;
        verdict.passed().then(|| verdict.allowed_pictures())
    }

    fn allowed(&self, x: u32, y: u32) -> Option<[[u8; 4]; 2]> {
        let [low, high] = self.range.get()?.as_ref()?;
        Some([low.get(x, y)?, high.get(x, y)?])
    }

    fn old_is_allowed(&self, x: u32, y: u32) -> bool {
        let old = self.old.as_ref().and_then(|old| old.get(x, y));
        let allowed = self.allowed(x, y);
        old.zip(allowed)
            .is_some_and(|(old, [low, high])| (0..4).all(|at| (low[at]..=high[at]).contains(&old[at])))
    }

    pub fn summary(&self) -> Value {
        let size = |picture: &Option<Picture>| {
            picture
                .as_ref()
                .map(|picture| json!({ "width": picture.size().width(), "height": picture.size().height() }))
        };
        let outside_range = self.range.get().and_then(Option::as_ref).map(|[low, _]| {
            let positions =
                (0..low.size().height()).flat_map(|y| (0..low.size().width()).map(move |x| (x, y)));
            positions.filter(|&(x, y)| !self.old_is_allowed(x, y)).count()
        });
        json!({
            "old": size(&self.shown[0]),
            "new": size(&self.shown[1]),
            "legend": self.legend,
            "problems": self.problems,
            "cause": self.cause,
            "names_a_capture": self.capture_name.is_some(),
            "text": self.text,
            "can_accept": self.files.can_accept,
            "frames": self.files.frames.as_ref().map(|frames| frames.summary(self.place)),
            "difference": self.difference.as_ref().map(|difference| json!({
                "words": difference.to_string(),
                "regions": difference.regions,
                "outside_range": outside_range.filter(|_| !difference.is_resized()),
            })),
        })
    }

    pub fn difference(&self) -> Option<Picture> {
        let mark = |x, y| if self.old_is_allowed(x, y) { WITHIN_RANGE } else { CHANGED };
        Some(Difference::picture(self.old.as_ref()?, self.new.as_ref()?, mark))
    }

    /// From the files, since a browser's canvas rounds the colour of a translucent pixel.
    pub fn pixel(&self, x: u32, y: u32) -> Value {
        let [old, new] = [&self.old, &self.new].map(|picture| {
            let picture = picture.as_ref()?;
            Some(texels_at(picture, [x, y]).map_or_else(|| json!(picture.get(x, y)), Value::String))
        });
        json!({ "old": old, "new": new, "allowed": self.allowed(x, y) })
    }
}

/// A snapshot's index, and the place of one of its frames if that was asked for.
pub(super) type ChangeKey = (usize, Option<usize>);

/// The latest few.
#[derive(Default)]
pub(super) struct Changes {
    kept: Mutex<VecDeque<(ChangeKey, Arc<PendingChange>)>>,
    drawing: Mutex<()>,
    ranges_asked: AtomicUsize,
}

impl Changes {
    pub fn get_or_load(
        &self,
        key @ (index, place): ChangeKey,
        read: impl FnOnce() -> Result<(Snapshot, Contents), Refusal>,
    ) -> Result<Arc<PendingChange>, Refusal> {
        let of_snapshot =
            Vec::from_iter(lock(&self.kept).iter().filter(|((kept, _), _)| *kept == index).cloned());
        let change = if let Some((_, change)) = of_snapshot.iter().find(|(kept, _)| *kept == key) {
            change.clone()
        } else if let Some((_, other_frame)) = of_snapshot.first() {
            Arc::new(PendingChange::new(other_frame.files.clone(), place))
        } else {
            let (snapshot, contents) = read()?;
            let can_accept = contents.accepted().is_ok();
            let frames = FramePairs::of(contents.approved_png(), contents.pending_png());
            let files = PendingFiles { snapshot, frames, contents, can_accept };
            Arc::new(PendingChange::new(files.into(), place))
        };
        let mut kept = lock(&self.kept);
        kept.retain(|(kept, _)| *kept != key);
        kept.push_front((key, change.clone()));
        kept.truncate(MAX_KEPT);
        Ok(change)
    }

    /// One range is drawn at a time. Of those that wait only the newest is, since the reader has left the others.
    pub fn with_range(&self, change: Arc<PendingChange>) -> Arc<PendingChange> {
        let turn = self.ranges_asked.fetch_add(1, Ordering::SeqCst) + 1;
        let _alone = lock(&self.drawing);
        if self.ranges_asked.load(Ordering::SeqCst) == turn {
            change.range.get_or_init(|| change.draw_range());
        }
        change
    }
}
