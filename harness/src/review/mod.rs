//! A page for comparing, accepting and rejecting snapshots.
//!
//! A route names a snapshot by a number from `pending`, and never by a path. The number stands for what its files
//! held then, so a picture that has changed since can be neither shown nor decided under it: the answer is 409.

mod change;
mod desk;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::json;

use self::change::{Change, Changes};
use self::desk::{Decision, Desk, Refusal};
use crate::page::server::{Reply, Server, Site};
use crate::{Error, files};

/// The review page's server.
pub struct Review {
    server: Server,
    routes: Arc<Routes>,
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
    /// Listens on loopback, for the snapshots of these scene files and folders. With port 0 the system picks one.
    pub fn listen(paths: &[PathBuf], port: u16) -> Result<Self, Error> {
        let mut desk = Desk::new(paths);
        desk.pending()?;
        let routes = Arc::new(Routes { desk: desk.into(), changes: Changes::default() });
        Ok(Self { server: Server::listen(port)?, routes })
    }

    /// The page's address, with its token.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Answers requests until the page says that it is done.
    pub fn serve(self) -> Result<Reviewed, Error> {
        self.server.serve(&self.routes)?;
        let mut desk = locked(&self.routes.desk);
        Ok(Reviewed { decided: desk.decided(), pending: desk.pending()?.len() })
    }
}

/// A request that panicked leaves nothing half changed in memory, so the others go on.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Routes {
    desk: Mutex<Desk>,
    changes: Changes,
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Unknown => 404,
            Refusal::Changed => 409,
            Refusal::Failed(_) => 500,
        };
        Self::text(status, refusal)
    }
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, Reply> {
    text.parse().map_err(|_| Reply::not_found())
}

impl Routes {
    fn change(&self, index: &str) -> Result<Arc<Change>, Reply> {
        let index = number(index)?;
        Ok(self.changes.get_or_load(index, || locked(&self.desk).contents(index))?)
    }

    fn decide(&self, decision: Decision, indices: &str) -> Result<Reply, Reply> {
        let indices = indices.split(',').map(number).collect::<Result<Vec<usize>, _>>()?;
        Self::all_or_say_which(locked(&self.desk).decide(decision, &indices), decision.past_tense())
    }

    fn all_or_say_which(refusals: Vec<(String, Refusal)>, done: &str) -> Result<Reply, Reply> {
        let lines = Vec::from_iter(
            refusals.iter().map(|(name, refusal)| format!("{name} was not {done}: {refusal}")),
        );
        match refusals.into_iter().next() {
            None => Ok(Reply::text(200, "")),
            Some((_, first)) => Err(Reply::from(first).saying(lines.join("\n"))),
        }
    }
}

impl Site for Routes {
    const FILES: &[(&str, &str)] = &[
        ("", include_str!("page.html")),
        ("page.js", include_str!("page.js")),
        ("list.js", include_str!("list.js")),
        ("picture.js", include_str!("picture.js")),
    ];

    fn get(&self, route: &[&str]) -> Result<Reply, Reply> {
        let png =
            |png: Option<Vec<u8>>| png.map(Reply::png).ok_or(Reply::text(404, "there is no such picture"));
        match *route {
            ["pending"] => Ok(Reply::json(json!(locked(&self.desk).pending()?))),
            ["undoable"] => Ok(Reply::json(json!(locked(&self.desk).last_decision()))),
            ["old", index] => png(self.change(index)?.contents.approved_png().map(Vec::from)),
            ["new", index] => png(self.change(index)?.contents.pending_png().map(Vec::from)),
            ["change", index] => Ok(Reply::json(self.change(index)?.summary())),
            ["difference", index] => {
                png(self.change(index)?.difference().map(|it| files::png(&it)).transpose()?)
            }
            ["pixel", index, x, y] => Ok(Reply::json(self.change(index)?.pixel(number(x)?, number(y)?))),
            // These two draw the scene again, which can take seconds.
            ["judged", index] => Ok(Reply::json(self.changes.with_range(self.change(index)?).summary())),
            ["range", index] => png(self
                .changes
                .with_range(self.change(index)?)
                .range()
                .map(|it| files::png(&it))
                .transpose()?),
            _ => Err(Reply::not_found()),
        }
    }

    fn post(&self, route: &[&str]) -> Result<Reply, Reply> {
        match *route {
            ["accept", indices] => self.decide(Decision::Accept, indices),
            ["reject", indices] => self.decide(Decision::Reject, indices),
            ["undo"] => Self::all_or_say_which(locked(&self.desk).undo(), "put back"),
            _ => Err(Reply::not_found()),
        }
    }
}
