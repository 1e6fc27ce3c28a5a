//! A page on loopback for comparing, accepting and rejecting snapshots.
//!
//! Any site that the user has open can send requests to loopback. So every path starts with a random token,
//! the `Host` must be the server's own address, and a change must come with the page's own `Origin`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use serde_json::json;
use tiny_http::{Header, Method, Request, Response, Server};
use viewproof_core::output::Picture;
use viewproof_reference::verdict::Profile;
use viewproof_scene::Scene;

use crate::snapshots::Snapshot;
use crate::{Error, files, verify};

const POLICY: &str =
    "default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'";

/// A status, a content type and a body.
type Reply = (u16, &'static str, Vec<u8>);

/// The review page's server.
pub struct Review {
    server: Server,
    address: SocketAddr,
    token: String,
    /// A request names one of these by its index, and never by a path.
    snapshots: Vec<Snapshot>,
    finished: bool,
}

fn text(status: u16, message: impl ToString) -> Reply {
    (status, "text/plain; charset=utf-8", message.to_string().into_bytes())
}

impl Review {
    /// Listens on loopback. With port 0 the system picks one.
    pub fn listen(snapshots: Vec<Snapshot>, port: u16) -> Result<Self, Error> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::Machine(format!("could not listen on 127.0.0.1:{port}: {cause}"))
        };
        let server = Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|cause| failed(&cause))?;
        let address = server.server_addr().to_ip().ok_or_else(|| failed(&"it has no address"))?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|cause| failed(&cause))?;
        Ok(Self {
            server,
            address,
            token: format!("{:032x}", u128::from_ne_bytes(random)),
            snapshots,
            finished: false,
        })
    }

    /// The page's address, with its token.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.address, self.token)
    }

    /// Answers requests until the page says that it is done. Returns how many snapshots are still pending.
    pub fn serve(mut self) -> Result<usize, Error> {
        while !self.finished {
            let request = self
                .server
                .recv()
                .map_err(|cause| Error::Machine(format!("the review server failed: {cause}")))?;
            let (status, kind, body) = self.answer(&request);
            let headers = [
                ("Content-Type", kind),
                ("Content-Security-Policy", POLICY),
                ("Cache-Control", "no-store"),
                ("X-Content-Type-Options", "nosniff"),
            ];
            let headers =
                headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
            // A browser that hangs up has lost nothing that it still wants.
            drop(request.respond(
                headers.fold(Response::from_data(body).with_status_code(status), Response::with_header),
            ));
        }
        Ok(self.snapshots.iter().filter(|snapshot| snapshot.is_pending()).count())
    }

    fn answer(&mut self, request: &Request) -> Reply {
        let header = |name| {
            request
                .headers()
                .iter()
                .find(|header| header.field.equiv(name))
                .map(|header| header.value.as_str())
        };
        // A forwarded port has another number, so only the name is held to loopback.
        let host = header("Host").filter(|host| {
            ["127.0.0.1", "localhost"].contains(&host.rsplit_once(':').map_or(*host, |(name, _)| name))
        });
        let own_origin = host.is_some_and(|host| header("Origin") == Some(&format!("http://{host}")));
        let path = request.url().strip_prefix(&format!("/{}/", self.token)).filter(|_| host.is_some());
        let Some(path) =
            path.filter(|_| own_origin || (*request.method() == Method::Get && header("Origin").is_none()))
        else {
            return text(
                403,
                "Only the review page may ask this server. Open the address that `viewproof review` printed.",
            );
        };
        let (route, index) = path.split_once('/').unwrap_or((path, ""));
        let snapshot = index.parse().ok().and_then(|index: usize| self.snapshots.get(index));
        let png = |path: PathBuf| {
            std::fs::read(path).map_or_else(|cause| text(404, cause), |bytes| (200, "image/png", bytes))
        };
        let done =
            |result: Result<(), Error>| result.map_or_else(|error| text(500, error), |()| text(200, ""));
        match (request.method(), route, snapshot) {
            (Method::Get, "", _) => (200, "text/html; charset=utf-8", include_bytes!("page.html").into()),
            (Method::Get, "page.js", _) => {
                (200, "text/javascript; charset=utf-8", include_bytes!("page.js").into())
            }
            (Method::Get, "pending", _) => (200, "application/json", self.pending().to_string().into_bytes()),
            (Method::Get, "old", Some(snapshot)) => png(snapshot.approved_png()),
            (Method::Get, "new", Some(snapshot)) => png(snapshot.pending_png()),
            (Method::Get, "range", Some(snapshot)) => {
                range(snapshot).map_or(text(404, "no range is known"), |bytes| (200, "image/png", bytes))
            }
            (Method::Post, "accept" | "reject", Some(snapshot)) if !snapshot.is_pending() => {
                text(409, "it is no longer pending")
            }
            (Method::Post, "accept", Some(snapshot)) => done(snapshot.accept()),
            (Method::Post, "reject", Some(snapshot)) => done(snapshot.reject()),
            (Method::Post, "done", _) => {
                self.finished = true;
                text(200, "")
            }
            _ => text(404, "there is no such page"),
        }
    }

    fn pending(&self) -> serde_json::Value {
        let entry = |(index, snapshot): (usize, &Snapshot)| {
            let (old, new) = (snapshot.approved_png().exists(), snapshot.pending_png().exists());
            let name = percent_encoding::percent_decode_str(snapshot.name()).decode_utf8_lossy();
            json!({ "index": index, "name": name, "folder": snapshot.folder().display().to_string(), "old": old, "new": new })
        };
        self.snapshots.iter().enumerate().filter(|(_, snapshot)| snapshot.is_pending()).map(entry).collect()
    }
}

/// The least allowed colours above the greatest, if the snapshot's scene still draws the pending picture.
fn range(snapshot: &Snapshot) -> Option<Vec<u8>> {
    let ((scene, view, frame), picture) =
        (snapshot.origin()?, files::read_picture(&snapshot.pending_png()).ok()?);
    let verdict =
        verify(&Scene::open(scene).ok()?, Some(&view), frame, &picture, &Profile::any_renderer()).ok()?;
    let (ends, size) = (verdict.passed().then(|| verdict.allowed_pictures())?, picture.size());
    let stacked = viewproof_core::Size::new(size.width(), 2 * size.height()).ok()?;
    files::png(&Picture::from_fn(stacked, |x, y| {
        ends[(y / size.height()) as usize].get(x, y % size.height()).unwrap_or_default()
    }))
    .ok()
}
