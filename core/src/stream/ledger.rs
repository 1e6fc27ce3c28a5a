//! Who keeps each chunk loaded.

use std::collections::BTreeMap;

/// Tickets, counted by holder, so that no holder can release another's.
///
/// ```
/// use viewproof_core::stream::Ledger;
///
/// let mut ledger = Ledger::default();
/// assert!(ledger.grant(7, "player") && !ledger.grant(7, "camera"));
/// assert!(!ledger.revoke(&7, &"camera"), "the player still holds it");
/// assert_eq!(ledger.holders(&7), ["player"]);
/// ```
#[derive(Clone, Debug)]
pub struct Ledger<K, H>(BTreeMap<K, Vec<H>>);

impl<K, H> Default for Ledger<K, H> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord, H: Ord> Ledger<K, H> {
    /// Gives `holder` a ticket, unless it has one. Returns whether the chunk must now be loaded.
    pub fn grant(&mut self, chunk: K, holder: H) -> bool {
        let holders = self.0.entry(chunk).or_default();
        let first = holders.is_empty();
        if let Err(place) = holders.binary_search(&holder) {
            holders.insert(place, holder);
        }
        first
    }

    /// Takes back `holder`'s ticket, if it has one. Returns whether the chunk must now be unloaded.
    pub fn revoke(&mut self, chunk: &K, holder: &H) -> bool {
        let Some(holders) = self.0.get_mut(chunk) else { return false };
        holders.retain(|held| held != holder);
        holders.is_empty() && self.0.remove(chunk).is_some()
    }

    /// Who holds a chunk, in order.
    pub fn holders(&self, chunk: &K) -> &[H] {
        self.0.get(chunk).map_or(&[], Vec::as_slice)
    }

    /// Every chunk that is held, with its holders.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &[H])> {
        self.0.iter().map(|(chunk, holders)| (chunk, &holders[..]))
    }
}
