//! Bugs that rewrite messages.

use std::collections::BTreeMap;
use std::time::Duration;

use viewproof_core::Fault;
use viewproof_core::stream::{CameraId, ToClient, ToServer, Update};
use viewproof_world::{Link, Reply, Request};

use super::Tamper;

/// Its function takes each reply with its camera's epoch, and says whether the client gets it.
struct RewritingLink(
    Box<dyn Link>,
    BTreeMap<CameraId, u64>,
    fn(&mut Reply, &BTreeMap<CameraId, u64>) -> bool,
);

impl Link for RewritingLink {
    fn send(&mut self, request: Request) -> Result<(), Fault> {
        if let Request::Camera(message) = &request {
            self.1.insert(message.camera, message.epoch);
        }
        self.0.send(request)
    }

    fn receive(&mut self, longest: Duration) -> Result<Vec<Reply>, Fault> {
        let mut replies = self.0.receive(longest)?;
        replies.retain_mut(|reply| self.2(reply, &self.1));
        Ok(replies)
    }
}

pub(super) fn accepts_stale_epochs(link: Box<dyn Link>) -> Box<dyn Link> {
    Box::new(RewritingLink(link, BTreeMap::new(), |reply, epochs| {
        if let Reply::Camera(message) = reply {
            message.epoch = epochs[&message.camera];
        }
        true
    }))
}

pub(super) fn drops_changes(link: Box<dyn Link>) -> Box<dyn Link> {
    Box::new(RewritingLink(link, BTreeMap::new(), |reply, _| {
        !matches!(reply, Reply::Camera(ToClient { update: Update::Snapshot { revision: 1.., .. }, .. }))
    }))
}

pub(super) fn accepts_old_requests() -> Tamper {
    let mut highest = BTreeMap::new();
    Box::new(move |mut request| {
        if let Request::Camera(ToServer { camera, epoch, .. }) = &mut request {
            *epoch =
                *highest.entry(*camera).and_modify(|known| *known = (*epoch).max(*known)).or_insert(*epoch);
        }
        Some(request)
    })
}

pub(super) fn ignores_closes() -> Tamper {
    Box::new(|request| {
        Some(request).filter(|request| !matches!(request, Request::Camera(ToServer { subscribe: None, .. })))
    })
}
