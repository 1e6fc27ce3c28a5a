//! Serves one page on loopback.
//!
//! Any site that the user has open can send requests to loopback. So every path starts with a random token,
//! the `Host` must be the server's own address, and a change must come with the page's own `Origin`.

use std::fmt::Display;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use tiny_http::{Header, Method, Request, Response};
use viewproof_device::page::SHARED;

use crate::Error;

const POLICY: &str = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'";
/// Every page may load this, and the [`SHARED`] files.
const CLIENT: (&str, &str) = ("server.js", include_str!("server.js"));

pub(crate) struct HttpReply {
    status: u16,
    content_type: &'static str,
    body: Vec<u8>,
}

impl HttpReply {
    pub fn text(status: u16, message: impl Display) -> Self {
        Self { status, content_type: "text/plain; charset=utf-8", body: message.to_string().into() }
    }

    pub fn json(value: &impl Serialize) -> Self {
        match serde_json::to_vec(value) {
            Ok(body) => Self { status: 200, content_type: "application/json", body },
            Err(cause) => Self::text(500, cause),
        }
    }

    pub fn png(body: Vec<u8>) -> Self {
        Self { status: 200, content_type: "image/png", body }
    }

    pub fn not_found() -> Self {
        Self::text(404, "there is no such page")
    }

    pub fn saying(self, message: impl Display) -> Self {
        Self::text(self.status, message)
    }

    /// The reply goes out before the request's body is skipped, so a client that never sends one is still answered.
    fn send(self, request: Request) -> std::io::Result<()> {
        let mut response = Response::from_data(self.body).with_status_code(self.status);
        for (name, value) in [
            ("Content-Type", self.content_type),
            ("Content-Security-Policy", POLICY),
            ("Cache-Control", "no-store"),
            ("X-Content-Type-Options", "nosniff"),
        ] {
            response.add_header(Header::from_bytes(name, value).expect("each is plain ASCII"));
        }
        request.respond(response.with_chunked_threshold(usize::MAX))
    }

    fn file(name: &str, text: &str) -> Self {
        let content_type = match name.rsplit_once('.') {
            Some((_, "css")) => "text/css; charset=utf-8",
            Some((_, "js")) => "text/javascript; charset=utf-8",
            _ => "text/html; charset=utf-8",
        };
        Self { status: 200, content_type, body: text.into() }
    }
}

impl From<Error> for HttpReply {
    fn from(error: Error) -> Self {
        Self::text(500, error)
    }
}

/// A page's files and routes. A route is the parts of the path after the token.
pub(crate) trait Website: Send + Sync + 'static {
    /// The page itself has an empty name.
    const FILES: &[(&str, &str)];

    fn get(&self, route: &[&str]) -> Result<HttpReply, HttpReply>;

    fn post(&self, route: &[&str]) -> Result<HttpReply, HttpReply>;

    /// One of its files, or else its answer.
    fn file_or_get(&self, route: &[&str]) -> Result<HttpReply, HttpReply> {
        match Self::FILES.iter().chain(&SHARED).chain([&CLIENT]).find(|(name, _)| route == [*name]) {
            Some((name, text)) => Ok(HttpReply::file(name, text)),
            None => self.get(route),
        }
    }
}

/// A part of a route.
pub(crate) fn number<T: std::str::FromStr>(text: &str) -> Result<T, HttpReply> {
    text.parse().map_err(|_| HttpReply::not_found())
}

pub(crate) struct PageServer {
    http: tiny_http::Server,
    address: SocketAddr,
    token: String,
    is_done: AtomicBool,
}

impl PageServer {
    /// Listens on a port, which the system picks if it is 0.
    pub fn listen(port: u16) -> Result<Self, Error> {
        let failed =
            |cause: &dyn Display| Error::Machine(format!("could not listen on 127.0.0.1:{port}: {cause}"));
        let http = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|cause| failed(&cause))?;
        let address = http.server_addr().to_ip().ok_or_else(|| failed(&"it has no address"))?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|cause| failed(&cause))?;
        Ok(Self {
            http,
            address,
            token: format!("{:032x}", u128::from_ne_bytes(random)),
            is_done: false.into(),
        })
    }

    /// The page's address, with its token.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.address, self.token)
    }

    /// Answers until the page posts `done`. Each request has a thread, so that a slow one holds up no other.
    pub fn serve(self, site: &Arc<impl Website>) -> Result<(), Error> {
        let failed = |cause| Error::Machine(format!("the page's server failed: {cause}"));
        let server = Arc::new(self);
        loop {
            let request = server.http.recv();
            if server.is_done.load(Ordering::SeqCst) {
                return Ok(());
            }
            let request = request.map_err(failed)?;
            let server = server.clone();
            let site = site.clone();
            std::thread::Builder::new().spawn(move || server.respond(request, &*site)).map_err(failed)?;
        }
    }

    fn respond<S: Website>(&self, request: Request, site: &S) {
        let path = self.trusted_path(&request);
        let is_post = *request.method() == Method::Post;
        let ends = is_post && path == Some("done");
        let reply = match path {
            None => HttpReply::text(
                403,
                "Only its own page may ask this server. Open the address that the command printed.",
            ),
            Some(path) if ends || path == "alive" => HttpReply::text(200, ""),
            Some(path) => {
                let route = Vec::from_iter(path.split('/'));
                if is_post { site.post(&route) } else { site.file_or_get(&route) }
                    .unwrap_or_else(|refusal| refusal)
            }
        };
        // A browser that hangs up has lost nothing that it still wants.
        drop(reply.send(request));
        if ends {
            self.is_done.store(true, Ordering::SeqCst);
            self.http.unblock();
        }
    }

    /// The path after the token, if the request is the page's own.
    fn trusted_path<'a>(&self, request: &'a Request) -> Option<&'a str> {
        let header =
            |name| Some(request.headers().iter().find(|header| header.field.equiv(name))?.value.as_str());
        // A forwarded port has another number, so only the name is held to loopback.
        let host = header("Host")?;
        let is_loopback =
            ["127.0.0.1", "localhost"].contains(&host.rsplit_once(':').map_or(host, |(name, _)| name));
        let is_own = header("Origin")
            .map_or(*request.method() == Method::Get, |origin| origin == format!("http://{host}"));
        request.url().strip_prefix(&format!("/{}/", self.token)).filter(|_| is_loopback && is_own)
    }
}
