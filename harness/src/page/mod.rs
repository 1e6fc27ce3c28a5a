//! What the pages share: a frame and figures for the reports, and a server and a picture viewer for the live ones.

pub(crate) mod server;

use base64::Engine;
use serde::Serialize;
use viewproof_core::output::Picture;

use crate::device::snapshot::difference::Region;
use crate::{Error, files};

const PARTS: [(&str, &str); 4] = [
    ("frame.html", include_str!("frame.html")),
    ("figures.html", include_str!("figures.html")),
    ("report.css", include_str!("report.css")),
    ("report.js", include_str!("report.js")),
];

/// Fills a template in. A name that ends in `.html` or `.xml` turns escaping on.
pub fn render(name: &str, template: &str, values: &impl Serialize) -> Result<String, Error> {
    let mut templates = minijinja::Environment::new();
    let text = PARTS
        .into_iter()
        .try_for_each(|(name, text)| templates.add_template(name, text))
        .and_then(|()| templates.render_named_str(name, template, minijinja::value::Serde(values)));
    text.map_err(|cause| Error::Machine(format!("{name} could not be made: {cause}")))
}

/// A picture in a report.
#[derive(Serialize)]
pub struct Figure {
    caption: String,
    png_base64: String,
    width: u32,
    height: u32,
    marks: Vec<Region>,
}

impl Figure {
    /// Encodes the picture.
    pub fn new(caption: &str, picture: &Picture) -> Result<Self, Error> {
        Ok(Self {
            caption: caption.into(),
            png_base64: base64::engine::general_purpose::STANDARD.encode(files::png(picture)?),
            width: picture.size().width(),
            height: picture.size().height(),
            marks: Vec::new(),
        })
    }

    /// Draws a box around each region, so that one pixel shows however small the picture is drawn.
    #[must_use]
    pub fn marked(self, marks: Vec<Region>) -> Self {
        Self { marks, ..self }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.png_base64.len()
    }
}
