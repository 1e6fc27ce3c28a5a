//! A page for comparing, accepting and rejecting snapshots.
//!
//! A route names a snapshot by a number from `pending`, and never by a path. The number stands for what its files
//! held then, so a picture that has changed since can be neither shown nor decided under it: the answer is 409.
//!
//! For a sequence, that number stands for the first frame that differs, and `NUMBER-PLACE` for any other.

mod change;
mod inspectors;
mod session;
mod store;
mod text;

use std::sync::{Arc, Mutex};

use serde_json::json;

use viewproof_core::output::Picture;
use viewproof_core::private::lock;

use self::change::{Changes, PendingChange};
use self::inspectors::Inspectors;
use self::session::{Decision, Refusal, ReviewSession};
pub use self::store::Store;
use crate::page::server::{HttpReply, PageServer, Website, number};
use crate::{Error, files};

/// The review page's server.
pub struct Review {
    server: PageServer,
    routes: Arc<ReviewRoutes>,
}

/// How a review ended.
#[derive(Clone, Copy, Debug)]
pub struct Reviewed {
    /// Decisions that were not undone.
    pub decided: usize,
    /// Snapshots that still await one.
    pub pending: usize,
}

impl Review {
    /// Listens on loopback, for the snapshots that are pending there. With port 0 the system picks one.
    pub fn listen(store: Store, port: u16) -> Result<Self, Error> {
        let mut session = ReviewSession::new(store);
        session.pending()?;
        let routes = Arc::new(ReviewRoutes {
            session: session.into(),
            changes: Changes::default(),
            inspectors: Inspectors::default(),
        });
        Ok(Self { server: PageServer::listen(port)?, routes })
    }

    /// The page's address, with its token.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Answers requests until the page says that it is done.
    pub fn serve(self) -> Result<Reviewed, Error> {
        self.server.serve(&self.routes)?;
        let mut session = lock(&self.routes.session);
        Ok(Reviewed { decided: session.decided(), pending: session.pending()?.len() })
    }
}

struct ReviewRoutes {
    session: Mutex<ReviewSession>,
    changes: Changes,
    inspectors: Inspectors,
}

impl From<Refusal> for HttpReply {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Unknown => 404,
            Refusal::Changed => 409,
            Refusal::Failed(_) => 500,
        };
        Self::text(status, refusal)
    }
}

impl ReviewRoutes {
    fn change(&self, index: &str) -> Result<Arc<PendingChange>, HttpReply> {
        let (index, place) = match index.split_once('-') {
            Some((index, place)) => (number(index)?, Some(number(place)?)),
            None => (number(index)?, None),
        };
        Ok(self.changes.get_or_load((index, place), || lock(&self.session).contents(index))?)
    }

    /// The number of the capture that the snapshot's test has left, if it has by now.
    fn capture(&self, index: &str) -> Result<Option<usize>, HttpReply> {
        let change = self.change(index)?;
        let Some(name) = &change.capture_name else { return Ok(None) };
        let paths = lock(&self.session).store.capture_paths(change.snapshot(), name);
        Ok(self.inspectors.number_of(paths))
    }

    fn decide(&self, decision: Decision, indices: &str) -> Result<HttpReply, HttpReply> {
        let indices = indices.split(',').map(number).collect::<Result<Vec<usize>, _>>()?;
        Self::all_or_say_which(lock(&self.session).decide(decision, &indices), decision.past_tense())
    }

    fn all_or_say_which(refusals: Vec<(String, Refusal)>, done: &str) -> Result<HttpReply, HttpReply> {
        let lines = Vec::from_iter(
            refusals.iter().map(|(name, refusal)| format!("{name} was not {done}: {refusal}")),
        );
        match refusals.into_iter().next() {
            None => Ok(HttpReply::text(200, "")),
            Some((_, first)) => Err(HttpReply::from(first).saying(lines.join("\n"))),
        }
    }
}

impl Website for ReviewRoutes {
    const FILES: &[(&str, &str)] = &[
        ("", include_str!("page.html")),
        ("page.js", include_str!("page.js")),
        ("cause.js", include_str!("cause.js")),
    ];

    fn get(&self, route: &[&str]) -> Result<HttpReply, HttpReply> {
        let png = |picture: &Option<Picture>| {
            let picture = picture.as_ref().ok_or(HttpReply::text(404, "there is no such picture"))?;
            Ok(HttpReply::png(files::png(picture)?))
        };
        match *route {
            ["pending"] => Ok(HttpReply::json(&json!(lock(&self.session).pending()?))),
            ["capture", index] => Ok(HttpReply::json(&self.capture(index)?)),
            ["inspect", capture, "is-replaced"] => {
                Ok(HttpReply::json(&self.inspectors.is_replaced(number(capture)?)?))
            }
            ["inspect", capture, ref rest @ ..] => {
                self.inspectors.routes(number(capture)?)?.file_or_get(rest)
            }
            ["undoable"] => Ok(HttpReply::json(&json!(lock(&self.session).last_decision()))),
            ["old", index] => png(&self.change(index)?.shown[0]),
            ["new", index] => png(&self.change(index)?.shown[1]),
            ["change", index] => Ok(HttpReply::json(&self.change(index)?.summary())),
            ["difference", index] => png(&self.change(index)?.difference()),
            ["pixel", index, x, y] => Ok(HttpReply::json(&self.change(index)?.pixel(number(x)?, number(y)?))),
            // This draws the scene again, which can take seconds.
            ["judged", index] => Ok(HttpReply::json(&self.changes.with_range(self.change(index)?).summary())),
            _ => Err(HttpReply::not_found()),
        }
    }

    fn post(&self, route: &[&str]) -> Result<HttpReply, HttpReply> {
        match *route {
            ["accept", indices] => self.decide(Decision::Accept, indices),
            ["reject", indices] => self.decide(Decision::Reject, indices),
            ["undo"] => Self::all_or_say_which(lock(&self.session).undo(), "put back"),
            _ => Err(HttpReply::not_found()),
        }
    }
}
