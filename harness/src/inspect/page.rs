//! The inspector's page. It changes nothing, and no route takes a path.

use std::sync::{Arc, Mutex};

use serde_json::json;
use viewproof_core::private::lock;

use super::checks::Checks;
use super::{Inspector, Invocation};
use crate::page::server::{HttpReply, PageServer, Website, number};
use crate::{Error, files};

/// The inspector's server.
pub struct InspectorPage {
    server: PageServer,
    routes: Arc<Routes>,
}

impl InspectorPage {
    /// Listens on loopback. With port 0 the system picks one.
    pub fn listen(inspector: Inspector, title: &str, port: u16) -> Result<Self, Error> {
        Ok(Self { server: PageServer::listen(port)?, routes: Routes::new(inspector, title).into() })
    }

    /// The page's address, with its token.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Answers requests until the page says that it is done.
    pub fn serve(self) -> Result<(), Error> {
        self.server.serve(&self.routes)
    }
}

pub(crate) struct Routes {
    title: String,
    inspector: Inspector,
    checks: Arc<Mutex<Checks>>,
}

fn answer(value: Result<impl serde::Serialize, Error>) -> Result<HttpReply, HttpReply> {
    match value {
        Ok(value) => Ok(HttpReply::json(&value)),
        Err(Error::Input(message)) => Err(HttpReply::text(404, message)),
        Err(error) => Err(error.into()),
    }
}

impl Routes {
    pub fn new(inspector: Inspector, title: &str) -> Self {
        Self { title: title.into(), checks: Checks::start(&inspector), inspector }
    }

    fn picture(&self, pass: usize, index: usize, kind: &str, stops: i32) -> Result<HttpReply, HttpReply> {
        let attachments = self.inspector.attachments(pass)?;
        let attachment = attachments.get(index).ok_or_else(HttpReply::not_found)?;
        let (picture, legend) =
            if kind == "before" { &attachment.before } else { &attachment.after }.picture(stops);
        Ok(match kind {
            "before" | "after" => HttpReply::png(files::png(&picture)?),
            "verdict" => HttpReply::png(files::png(&lock(&self.checks).map(pass, &picture))?),
            "legend" => HttpReply::json(&legend),
            _ => HttpReply::not_found(),
        })
    }
}

impl Website for Routes {
    const FILES: &[(&str, &str)] = &[
        ("", include_str!("page.html")),
        ("page.css", include_str!("page.css")),
        ("page.js", include_str!("page.js")),
        ("panels.js", include_str!("panels.js")),
    ];

    fn get(&self, route: &[&str]) -> Result<HttpReply, HttpReply> {
        let Self { title, inspector, checks } = self;
        let invoked = |pass, invocation| answer(inspector.invocation(number(pass)?, invocation));
        match *route {
            ["passes"] => {
                answer(Ok(json!({ "title": title, "note": inspector.note(), "passes": inspector.passes() })))
            }
            ["checks"] => answer(Ok(&*lock(checks))),
            ["pass", pass] => answer(inspector.pass(number(pass)?)),
            ["picture", pass, index, kind, stops] => {
                self.picture(number(pass)?, number(index)?, kind, number(stops)?)
            }
            ["values", pass, x, y] => answer(inspector.values(number(pass)?, [number(x)?, number(y)?])),
            ["history", pass, x, y] => answer(inspector.history(number(pass)?, [number(x)?, number(y)?])),
            ["call", pass, call] => answer(inspector.call(number(pass)?, number(call)?)),
            ["fragment", pass, x, y, index] => {
                invoked(pass, Invocation::Fragment { pixel: [number(x)?, number(y)?], index: number(index)? })
            }
            ["vertex", pass, draw, vertex, instance] => invoked(
                pass,
                Invocation::Vertex {
                    draw: number(draw)?,
                    vertex: number(vertex)?,
                    instance: number(instance)?,
                },
            ),
            ["compute", pass, dispatch, x, y, z] => invoked(
                pass,
                Invocation::Compute {
                    dispatch: number(dispatch)?,
                    global_id: [number(x)?, number(y)?, number(z)?],
                },
            ),
            _ => Err(HttpReply::not_found()),
        }
    }

    fn post(&self, _: &[&str]) -> Result<HttpReply, HttpReply> {
        Err(HttpReply::not_found())
    }
}
