//! What a scene says should happen, so that a bug report is one file.

use viewproof_core::engine::Engine;
use viewproof_core::output::Picture;
use viewproof_core::private::counted;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Counter {
    Draws,
    Samples,
    Uploads,
    Captures,
}

#[derive(Clone, Debug)]
pub(crate) enum Expected {
    /// From the first frame through this one.
    Count(Counter, u64),
    Pixel([u32; 2], [u8; 3]),
    /// How many pixels have this colour.
    Pixels(u64, [u8; 3]),
    /// The model that is picked, or none.
    Picked(Option<String>),
    Block([i32; 3]),
}

/// One thing that should hold after one frame.
#[derive(Clone, Debug)]
pub struct Expectation {
    pub(crate) frame: u32,
    pub(crate) view: Option<String>,
    pub(crate) expected: Expected,
}

impl Expectation {
    /// The frame that it is about.
    pub fn frame(&self) -> u32 {
        self.frame
    }

    /// The view that it is about, unless it is about the whole scene.
    pub fn view(&self) -> Option<&str> {
        self.view.as_deref()
    }

    /// The one pixel that it is about, if it is about one.
    #[doc(hidden)]
    pub fn pixel(&self) -> Option<[u32; 2]> {
        if let Expected::Pixel(position, _) = self.expected { Some(position) } else { None }
    }

    /// Says what is wrong, if it does not hold. `picture` is the view's, if the view gave one in that frame.
    pub fn violation(&self, engine: &Engine, picture: Option<&Picture>) -> Option<String> {
        let pick = self.view().and_then(|name| engine.picked(engine.view_named(name)?).ok()?);
        match (self.expected.clone(), picture) {
            (Expected::Picked(expected), _) => {
                let [expected, found] = [expected.as_deref(), pick.map(|pick| &*pick.model)];
                let named = |model: Option<&str>| model.map_or("nothing".into(), |name| format!("{name:?}"));
                (found != expected)
                    .then(|| format!("expected to pick {}, but picked {}", named(expected), named(found)))
            }
            (Expected::Block(expected), _) => match pick.and_then(|pick| pick.block) {
                Some(found) if found == expected => None,
                Some(found) => Some(format!("expected to pick block {expected:?}, but picked {found:?}")),
                None => Some(format!("expected to pick block {expected:?}, but picked no block")),
            },
            (Expected::Count(counter, expected), _) => {
                let (noun, found) = self.count(engine, counter);
                (found != expected).then(|| format!("expected {expected} {noun} so far, found {found}"))
            }
            (_, None) => Some("expected a picture, but the view gave none".into()),
            (Expected::Pixel([x, y], expected), Some(picture)) => match picture.get(x, y) {
                Some([r, g, b, _]) if [r, g, b] == expected => None,
                Some([r, g, b, _]) => {
                    Some(format!("expected {expected:?} at ({x}, {y}), found {:?}", [r, g, b]))
                }
                None => {
                    Some(format!("expected {expected:?} at ({x}, {y}), but the view is {}", picture.size()))
                }
            },
            (Expected::Pixels(expected, color), Some(picture)) => {
                let found = picture.pixels().iter().filter(|pixel| pixel[..3] == color).count() as u64;
                (found != expected).then(|| {
                    format!("expected {} of {color:?}, found {found}", counted(expected as usize, "pixel"))
                })
            }
        }
    }

    fn count(&self, engine: &Engine, counter: Counter) -> (&'static str, u64) {
        let all = engine.counters();
        let view = self.view().and_then(|name| engine.view_counters(engine.view_named(name)?).ok());
        match counter {
            Counter::Draws => ("draws", view.map_or(all.draws, |view| view.draws)),
            Counter::Captures => ("captures", view.map_or(all.captures, |view| view.capture.captures)),
            Counter::Samples => ("samples", all.samples),
            Counter::Uploads => ("uploads", all.upload.uploads),
        }
    }
}
