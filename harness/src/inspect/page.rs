//! The inspector's page. It changes nothing, and no route takes a path.
//!
//! In a route, a call that is left out is `-`, and a surface is its texture, level, layer and stencil, as in `4,0,2,0`.

use std::sync::{Arc, Mutex, OnceLock};

use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::json;
use viewproof_core::output::Picture;
use viewproof_core::private::lock;

use super::checks::Checks;
use super::{Comparison, ImageEntry, Inspector, Invocation, Moment, Surface};
use crate::page::server::{HttpReply, PageServer, Website, number};
use crate::{Error, files};

type Reply = Result<HttpReply, HttpReply>;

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

    /// The same for two captures. The titles are the old one's and the new one's.
    pub fn listen_to_both(comparison: Comparison, [old, new]: [&str; 2], port: u16) -> Result<Self, Error> {
        let mut routes = Routes::of(comparison.new.clone(), new);
        let old = Box::new(Routes::of(comparison.old.clone(), old));
        routes.both = Some((comparison, old));
        Ok(Self { server: PageServer::listen(port)?, routes: routes.into() })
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
    inspector: Arc<Inspector>,
    /// They start when the page first asks.
    checks: OnceLock<Arc<Mutex<Checks>>>,
    /// If it is the new one of two captures, their comparison, and the old one's own page.
    both: Option<(Comparison, Box<Self>)>,
}

/// A question that has no answer is not the server's fault.
fn refusal(error: Error) -> HttpReply {
    match error {
        Error::Input(message) => HttpReply::text(404, message),
        error => error.into(),
    }
}

fn answer(value: Result<impl Serialize, Error>) -> Reply {
    Ok(HttpReply::json(&value.map_err(refusal)?))
}

fn optional<T: std::str::FromStr>(text: &str) -> Result<Option<T>, HttpReply> {
    (text != "-").then(|| number(text)).transpose()
}

fn surface(text: &str) -> Result<Surface, HttpReply> {
    let [texture, level, layer, stencil] = Vec::from_iter(text.split(','))[..] else {
        return Err(HttpReply::not_found());
    };
    Ok(Surface {
        texture: number(texture)?,
        level: number(level)?,
        layer: number(layer)?,
        is_stencil: stencil == "1",
    })
}

fn invocation(route: &[&str]) -> Result<Invocation, HttpReply> {
    Ok(match *route {
        ["fragment", x, y, index] => {
            Invocation::Fragment { pixel: [number(x)?, number(y)?], index: number(index)? }
        }
        ["vertex", draw, vertex, instance] => {
            Invocation::Vertex { draw: number(draw)?, vertex: number(vertex)?, instance: number(instance)? }
        }
        ["compute", dispatch, x, y, z] => Invocation::Compute {
            dispatch: number(dispatch)?,
            global_id: [number(x)?, number(y)?, number(z)?],
        },
        _ => return Err(HttpReply::not_found()),
    })
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// One surface, around a pass or one of its calls.
#[derive(Clone, Copy)]
struct Shown {
    pass: usize,
    call: Option<u32>,
    surface: Surface,
}

impl Routes {
    pub fn new(inspector: Inspector, title: &str) -> Self {
        Self::of(inspector.into(), title)
    }

    fn of(inspector: Arc<Inspector>, title: &str) -> Self {
        Self { title: title.into(), inspector, checks: OnceLock::new(), both: None }
    }

    fn checks(&self) -> &Mutex<Checks> {
        self.checks.get_or_init(|| Checks::start(&self.inspector))
    }

    fn comparison(&self) -> Result<&Comparison, Error> {
        let (comparison, _) =
            self.both.as_ref().ok_or_else(|| Error::Input("there is only one capture".into()))?;
        Ok(comparison)
    }

    fn overview(&self) -> serde_json::Value {
        let inspector = &self.inspector;
        let both = self.both.as_ref().map(|(comparison, old)| {
            json!({ "old_title": old.title, "cause": comparison.cause(), "pairs": comparison.pairs() })
        });
        json!({
            "title": self.title,
            "note": inspector.note(),
            "passes": inspector.passes(),
            "textures": inspector.textures(),
            "picture": inspector.place_of_the_picture(),
            "comparison": both,
        })
    }

    /// `kind` names a pane. Those that are shown together have one scale.
    fn picture(
        &self,
        Shown { pass, call, surface }: Shown,
        kind: &str,
        stops: i32,
    ) -> Result<Option<Picture>, Error> {
        let images = self.inspector.images(pass, call.filter(|_| kind != "lit"), surface)?;
        let alone = || images.after.picture(stops, None);
        let old = || self.comparison()?.old_images(pass, surface);
        Ok(Some(match (kind, call) {
            ("alone", _) => alone(),
            ("before", _) => images.before.picture(stops, Some(&images.after)),
            ("after", _) => images.after.picture(stops, Some(&images.before)),
            ("verdict", _) => {
                let picture = alone();
                lock(self.checks()).map(pass, &picture)
            }
            ("lit", Some(draw)) => self.inspector.light_up(pass, draw, surface, &alone())?,
            ("old", _) => old()?.after.picture(stops, Some(&images.after)),
            ("new", _) => images.after.picture(stops, Some(&old()?.after)),
            ("difference", _) => images.after.difference_picture(&old()?.after, stops),
            _ => return Ok(None),
        }))
    }

    /// Says what a pane of this kind shows, and how values became its colours.
    fn legend(&self, Shown { pass, call, surface }: Shown, kind: &str) -> Result<serde_json::Value, Error> {
        let images = self.inspector.images(pass, call.filter(|_| kind != "lit"), surface)?;
        let mut difference = None;
        let legend = match kind {
            "before" => images.after.legend(Some(&images.before)),
            "old" => {
                let old = self.comparison()?.old_images(pass, surface)?;
                difference = images.after.difference(&old.after);
                images.after.legend(Some(&old.after))
            }
            _ => images.after.legend(None),
        };
        Ok(json!({ "image": ImageEntry::new(&images), "legend": legend, "difference": difference }))
    }

    /// The routes about one surface.
    fn get_of_surface(&self, shown: Shown, route: &[&str]) -> Reply {
        let Shown { pass, call, surface } = shown;
        match *route {
            ["picture", kind, stops] => {
                let picture = self.picture(shown, kind, number(stops)?).map_err(refusal)?;
                Ok(HttpReply::png(files::png(&picture.ok_or_else(HttpReply::not_found)?)?))
            }
            ["legend", kind] => answer(self.legend(shown, kind)),
            ["texel", x, y] => answer(self.inspector.texel(pass, call, surface, [number(x)?, number(y)?])),
            ["both-texels", x, y] => {
                answer(self.comparison().map_err(refusal)?.texel(pass, surface, [number(x)?, number(y)?]))
            }
            // Here the call is the first that has not run.
            ["writer", x, y] => answer(self.inspector.writer_of_texel(
                Moment { pass, calls: call },
                surface,
                [number(x)?, number(y)?],
            )),
            _ => Err(HttpReply::not_found()),
        }
    }

    /// The routes about what differs in a pass.
    fn get_of_both(&self, pass: usize, route: &[&str]) -> Reply {
        let comparison = self.comparison().map_err(refusal)?;
        match *route {
            [] => Ok(HttpReply::json(&*comparison.pass(pass).map_err(refusal)?)),
            ["call", call] => answer(comparison.call(pass, number(call)?)),
            ["buffer", call, part] => answer(comparison.buffer(pass, number(call)?, &decoded(part))),
            ["pixel", x, y, index] => {
                answer(comparison.pixel(pass, [number(x)?, number(y)?], optional(index)?))
            }
            _ => answer(comparison.invocation(pass, invocation(route)?)),
        }
    }

    fn get_of_pass(&self, pass: usize, route: &[&str]) -> Reply {
        let inspector = &self.inspector;
        match *route {
            [] => answer(inspector.pass(pass)),
            ["history", x, y] => answer(inspector.history(pass, [number(x)?, number(y)?])),
            ["call", call] => answer(inspector.call(pass, number(call)?)),
            ["buffer", call, part] => answer(inspector.buffer(pass, number(call)?, &decoded(part))),
            ["writer", call, part, when @ ("before" | "after")] => {
                answer(inspector.writer_of_word(pass, number(call)?, &decoded(part), when == "after"))
            }
            ["surface", own, call, ref rest @ ..] => {
                self.get_of_surface(Shown { pass, call: optional(call)?, surface: surface(own)? }, rest)
            }
            ["both", ref rest @ ..] => self.get_of_both(pass, rest),
            _ => answer(inspector.invocation(pass, invocation(route)?)),
        }
    }
}

impl Website for Routes {
    const FILES: &[(&str, &str)] = &[
        ("", include_str!("web/page.html")),
        ("page.css", include_str!("web/page.css")),
        ("page.js", include_str!("web/page.js")),
        ("aside.js", include_str!("web/aside.js")),
        ("buffers.js", include_str!("web/buffers.js")),
        ("calls.js", include_str!("web/calls.js")),
        ("changes.js", include_str!("web/changes.js")),
        ("elements.js", include_str!("web/elements.js")),
        ("history.js", include_str!("web/history.js")),
        ("passes.js", include_str!("web/passes.js")),
        ("pictures.js", include_str!("web/pictures.js")),
        ("place.js", include_str!("web/place.js")),
        ("shader.js", include_str!("web/shader.js")),
    ];

    fn get(&self, route: &[&str]) -> Reply {
        match (route, &self.both) {
            (["passes"], _) => answer(Ok(self.overview())),
            (["opening"], Some((comparison, _))) => answer(comparison.opening()),
            (["opening"], None) => answer(self.inspector.opening()),
            (["checks"], _) => answer(Ok(&*lock(self.checks()))),
            (["pass", pass, rest @ ..], _) => self.get_of_pass(number(pass)?, rest),
            (["old", rest @ ..], Some((_, old))) => old.file_or_get(rest),
            _ => Err(HttpReply::not_found()),
        }
    }

    fn post(&self, _: &[&str]) -> Reply {
        Err(HttpReply::not_found())
    }
}
