//! One pending snapshot, decoded and compared.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};
use viewproof_core::Size;
use viewproof_core::output::Picture;
use viewproof_core::private::lock;
use viewproof_device::blame::Cause;
use viewproof_device::capture::FOLDER;
use viewproof_device::snapshot::png::digests_in;
use viewproof_reference::verdict::Profile;
use viewproof_scene::Scene;

use super::desk::Refusal;
use crate::device::snapshot::difference::{CHANGED, Difference};
use crate::snapshots::{Contents, Snapshot};
use crate::{captures, files, verify};

/// Enough for the one that is shown, the next, and two that were just left.
const MOST_KEPT: usize = 4;
/// A pixel that has changed, but whose old value a conforming device could still draw.
const WITHIN_RANGE: [u8; 4] = [255, 190, 40, 255];

pub(super) struct PendingChange {
    snapshot: Snapshot,
    pub contents: Contents,
    old: Option<Picture>,
    new: Option<Picture>,
    /// Why a picture that is there cannot be shown.
    problems: Vec<String>,
    difference: Option<Difference>,
    /// The first pass that changed, if both pictures are from a `TestGpu`.
    cause: Option<Cause>,
    /// What the failing test left.
    pub capture: Option<PathBuf>,
    /// The least and the greatest allowed colours, if the snapshot's scene still draws the pending picture.
    range: OnceLock<Option<[Picture; 2]>>,
}

/// A test runs in its package's folder, which lies above its snapshots. A picture cannot name a file anywhere else.
fn capture_near(snapshot: &Snapshot, name: &str) -> Option<PathBuf> {
    let name = Path::new(name).file_name().map(Path::new).filter(|name| captures::has_the_extension(name))?;
    let folder = snapshot.folder().canonicalize().ok()?;
    folder.ancestors().map(|folder| folder.join(FOLDER).join(name)).find(|path| path.is_file())
}

impl PendingChange {
    fn new(snapshot: Snapshot, contents: Contents) -> Self {
        let mut problems = Vec::new();
        let [old, new] =
            [("approved", contents.approved_png()), ("new", contents.pending_png())].map(|(which, png)| {
                let say = |cause| problems.push(format!("The {which} picture cannot be shown: {cause}."));
                files::decode(png?).map_err(say).ok()
            });
        let difference = old.as_ref().zip(new.as_ref()).map(|(old, new)| Difference::between(old, new, 0));
        let [old_passes, new_passes] =
            [contents.approved_png(), contents.pending_png()].map(|png| digests_in(png?));
        let cause = new_passes.as_ref().zip(old_passes).map(|(new, old)| new.cause_since(&old));
        let capture = new_passes.and_then(|passes| capture_near(&snapshot, &passes.capture));
        Self { snapshot, contents, old, new, problems, difference, cause, capture, range: OnceLock::new() }
    }

    fn draw_range(&self) -> Option<[Picture; 2]> {
        let (scene, view, frame) = self.snapshot.origin()?;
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
        let (old, allowed) = (self.old.as_ref().and_then(|old| old.get(x, y)), self.allowed(x, y));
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
            "old": size(&self.old),
            "new": size(&self.new),
            "problems": self.problems,
            "cause": self.cause,
            "has_capture": self.capture.is_some(),
            "can_accept": self.contents.accepted().is_ok(),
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
        let [old, new] = [&self.old, &self.new].map(|picture| picture.as_ref()?.get(x, y));
        json!({ "old": old, "new": new, "allowed": self.allowed(x, y) })
    }

    /// The least allowed colours above the greatest.
    pub fn range(&self) -> Option<Picture> {
        let ends = self.range.get()?.as_ref()?;
        let (width, height) = (ends[0].size().width(), ends[0].size().height());
        let stacked = |x, y| ends[(y / height) as usize].get(x, y % height).unwrap_or_default();
        Some(Picture::from_fn(Size::new(width, 2 * height).ok()?, stacked))
    }
}

/// The latest few, by their indices.
#[derive(Default)]
pub(super) struct Changes {
    kept: Mutex<VecDeque<(usize, Arc<PendingChange>)>>,
    drawing: Mutex<()>,
    ranges_asked: AtomicUsize,
}

impl Changes {
    pub fn get_or_load(
        &self,
        index: usize,
        read: impl FnOnce() -> Result<(Snapshot, Contents), Refusal>,
    ) -> Result<Arc<PendingChange>, Refusal> {
        let found =
            lock(&self.kept).iter().find(|(kept, _)| *kept == index).map(|(_, change)| change.clone());
        let load = || read().map(|(snapshot, contents)| Arc::new(PendingChange::new(snapshot, contents)));
        let change = found.map_or_else(load, Ok)?;
        let mut kept = lock(&self.kept);
        kept.retain(|(kept, _)| *kept != index);
        kept.push_front((index, change.clone()));
        kept.truncate(MOST_KEPT);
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
