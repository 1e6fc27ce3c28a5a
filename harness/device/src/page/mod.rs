//! The style and the modules that pages share. They lie in this crate so that a failing test can put them in a page.
//!
//! `picture.js` imports `server.js`, which answers its requests. Each page brings its own.

/// Each file's name and text.
pub const SHARED: [(&str, &str); 8] = [
    ("live.css", include_str!("live.css")),
    ("viewer.js", include_str!("viewer.js")),
    ("panes.js", include_str!("panes.js")),
    ("picture.js", include_str!("picture.js")),
    ("frames.js", include_str!("frames.js")),
    ("list.js", include_str!("list.js")),
    ("filter.js", include_str!("filter.js")),
    ("text.js", include_str!("text.js")),
];
