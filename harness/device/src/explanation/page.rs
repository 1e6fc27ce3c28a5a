//! The folder that a failure leaves: a page, its pictures, and a capture of each side.

use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};

use viewproof_base::Picture;

use super::{Side, compare};
use crate::snapshot::difference::{CHANGED, Difference};
use crate::snapshot::pair::Pair;
use crate::snapshot::png;
use crate::whole_file;

const PAGE: &str = "index.html";
const PICTURES: [&str; 3] = ["first.png", "second.png", "difference.png"];
const CAPTURES: [&str; 2] = ["first.vpcap", "second.vpcap"];

/// All that is known of a failure.
pub(crate) struct Page {
    pub title: String,
    /// What led to it.
    pub lines: Vec<String>,
    /// The pictures that should have been the same, if it is about any.
    pub sides: Option<[Side; 2]>,
}

/// What is left of a [`Page`] once it has been written.
pub(crate) struct Left {
    /// All its words, and where its files are.
    pub message: String,
    #[cfg_attr(
        not(feature = "contracts"),
        allow(dead_code, reason = "only a contract's failure hands it on")
    )]
    pub page: Option<PathBuf>,
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn paragraph(class: &str, lines: &[String]) -> String {
    if lines.is_empty() {
        String::new()
    } else {
        format!("<pre class=\"{class}\">{}</pre>\n", escaped(&lines.join("\n")))
    }
}

/// Writes both pictures and their difference, and returns the HTML that shows them.
fn write_figures(folder: &Path, [first, second]: &[Side; 2]) -> Result<String, Box<dyn Error>> {
    let ([first_shown, second_shown], legend) = Pair::new(&first.picture, &second.picture).shown()?;
    let difference = Difference::picture(&second.picture, &first.picture, |_, _| CHANGED);
    let figures: [(&str, Picture); 3] =
        [(&first.name, first_shown), (&second.name, second_shown), ("the pixels that differ", difference)];
    let mut html = String::from("<div class=\"figures\">\n");
    for (file, (caption, picture)) in PICTURES.into_iter().zip(figures) {
        let bytes = png::encode(&picture)?;
        whole_file::write(&folder.join(file), |writer| writer.write_all(&bytes))?;
        let caption = escaped(&format!("{caption}, {}", picture.size()));
        html += &format!(
            "<figure><a href=\"{file}\"><img src=\"{file}\" alt=\"{caption}\"></a><figcaption>{caption}</figcaption></figure>\n"
        );
    }
    Ok(html + "</div>\n" + &paragraph("quiet", legend.as_slice()))
}

/// Saves each capture that there is, and says how to open it.
fn save_captures(folder: &Path, sides: [Side; 2], note: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (Side { name, capture, .. }, file) in sides.into_iter().zip(CAPTURES) {
        let Some(capture) = capture else { continue };
        lines.push(
            match capture.and_then(|capture| capture.save_with_note(&folder.join(file), note.into())) {
                Ok(command) => format!("to inspect {name}, run: {command}"),
                Err(cause) => format!("no capture of {name} was saved: {cause}"),
            },
        );
    }
    lines
}

fn write_html(folder: &Path, title: &str, body: &str) -> io::Result<PathBuf> {
    let path = folder.join(PAGE);
    let html = format!(
        include_str!("page.html"),
        title = escaped(title),
        style = include_str!("page.css"),
        body = body
    );
    whole_file::write(&path, |writer| writer.write_all(html.as_bytes()))?;
    std::path::absolute(path)
}

impl Page {
    /// Writes it into a folder of its own. A file that cannot be written is told in the message.
    pub fn leave(self, folder: &Path) -> Left {
        // An earlier failure of the same test may have left files that this one has no use for.
        for file in PICTURES.into_iter().chain(CAPTURES) {
            _ = std::fs::remove_file(folder.join(file));
        }
        let comparison = self.sides.as_ref().map_or(Vec::new(), compare);
        let words = [std::slice::from_ref(&self.title), &self.lines[..], &comparison].concat().join("\n");
        let mut body = paragraph("story", &self.lines);
        let mut files = Vec::new();
        if let Some(sides) = self.sides {
            match write_figures(folder, &sides) {
                Ok(figures) => body += &figures,
                Err(cause) => files.push(format!("the pictures were not saved: {cause}")),
            }
            files.extend(save_captures(folder, sides, &words));
        }
        body += &paragraph("cause", &comparison);
        body += &paragraph("quiet", &files);
        let page = write_html(folder, &self.title, &body);
        files.push(match &page {
            Ok(path) => format!("the page is {}", path.display()),
            Err(cause) => format!("no page was saved in {}: {cause}", folder.display()),
        });
        Left { message: format!("{words}\n{}", files.join("\n")), page: page.ok() }
    }
}
