//! Writes the page, which needs no other file.
//!
//! Each failure is an `article` of plain HTML, which can be read as it is where a host allows no script. `page.js` puts
//! the viewer in their place.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;

use super::folder::Entry;
use super::{Exhibit, Record};
use crate::blame::{Excerpt, LineChange};
use crate::page::SHARED;

/// A failure's part of the page, in its own folder.
pub(super) const ARTICLE: &str = "article.part";
/// Past this, failures have no pictures, so that a browser can still open the page.
const MAX_ARTICLE_BYTES: u64 = 64 << 20;
const OWN: [(&str, &str); 3] = [
    ("page.css", include_str!("page.css")),
    ("page.js", include_str!("page.js")),
    ("server.js", include_str!("embedded.js")),
];

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn table(Excerpt { heading, lines }: &Excerpt) -> String {
    let mut html = format!("<table class=\"lines\"><caption>{}</caption>\n", escaped(heading));
    for line in lines {
        let class = match line.change {
            LineChange::Same => "",
            LineChange::Added => "ins",
            LineChange::Removed => "del",
        };
        let number = line.number.map_or(String::new(), |number| number.to_string());
        let sign = line.change.sign();
        html += &format!("<tr class=\"{class}\"><td>{number}<td>{sign}<td>{}\n", escaped(&line.text));
    }
    html + "</table>\n"
}

/// `folder` is the failure's own, whose name stands for it in the page's address.
pub(super) fn article(folder: &Path, record: &Record, exhibit: Option<&Exhibit>) -> String {
    let facts = json!({
        "key": folder.file_stem().unwrap_or_default().to_string_lossy(),
        "kind": record.kind,
        "group": record.program,
        "label": record.title,
        "changes": exhibit.map(|exhibit| &exhibit.changes),
        "first": exhibit.map(|exhibit| exhibit.first),
    });
    let mut html = format!(
        "<article data-facts=\"{}\">\n<h2>{}</h2>\n<div class=\"words\">\n<pre class=\"message\">{}</pre>\n",
        escaped(&facts.to_string()),
        escaped(&record.name()),
        escaped(&record.message),
    );
    if !record.shader_lines.is_empty() {
        html += &format!("<div>\n{}</div>\n", String::from_iter(record.shader_lines.iter().map(table)));
    }
    html += &format!("<pre class=\"commands\">{}</pre>\n</div>\n", escaped(&record.commands.join("\n")));
    if let Some(exhibit) = exhibit {
        for (place, image) in exhibit.images.iter().enumerate() {
            let hidden = if place < exhibit.first_images { "" } else { " hidden" };
            let caption = escaped(&image.caption);
            html += &format!(
                "<figure{hidden}><figcaption>{caption}</figcaption>\
                 <img loading=\"lazy\" alt=\"{caption}\" src=\"data:image/png;base64,{}\"></figure>\n",
                BASE64.encode(&image.png)
            );
        }
    }
    html + "</article>\n"
}

/// Returns all that comes before the articles.
fn head() -> String {
    let mut style = String::new();
    let mut imports = serde_json::Map::new();
    for (name, text) in SHARED.into_iter().chain(OWN) {
        if name.ends_with(".css") {
            style += text;
        } else {
            // A module in a `data:` address has no folder, so it must name the others through the import map.
            let module = BASE64.encode(text.replace(" \"./", " \"viewproof/"));
            imports
                .insert(format!("viewproof/{name}"), format!("data:text/javascript;base64,{module}").into());
        }
    }
    format!(include_str!("page.html"), style = style, import_map = json!({ "imports": imports }))
}

pub(super) fn write_page(page: &mut dyn Write, entries: &[Entry]) -> io::Result<()> {
    page.write_all(head().as_bytes())?;
    let mut room = MAX_ARTICLE_BYTES;
    for Entry { folder, record } in entries {
        let stored = File::open(folder.join(ARTICLE)).ok();
        match stored.filter(|file| file.metadata().is_ok_and(|file| file.len() <= room)) {
            Some(mut file) => room = room.saturating_sub(io::copy(&mut file, page)?),
            None => {
                let mut record = record.clone();
                let name = folder.file_name().unwrap_or_default().display();
                record.commands.insert(0, format!("the page is full, so any pictures are only in {name}"));
                page.write_all(article(folder, &record, None).as_bytes())?;
            }
        }
    }
    Ok(())
}
