//! Tables by name, in file order, as the events so far have left them.

use std::collections::HashMap;

use crate::error::{Result, ensure, unknown};

pub(super) struct Named<T> {
    kind: &'static str,
    pub entries: Vec<(String, T)>,
    indices: HashMap<String, usize>,
}

impl<T> Named<T> {
    pub fn new(kind: &'static str, tables: impl IntoIterator<Item = (Option<String>, T)>) -> Result<Self> {
        let mut named = Self { kind, entries: Vec::new(), indices: HashMap::new() };
        for (index, (name, table)) in tables.into_iter().enumerate() {
            let name = name.unwrap_or(format!("{kind}{}", index + 1));
            ensure!(!name.is_empty(), "{kind} {} has an empty name", index + 1);
            ensure!(named.indices.insert(name.clone(), index).is_none(), "a second {kind} is named {name:?}");
            named.entries.push((name, table));
        }
        Ok(named)
    }

    pub fn has(&self, name: &str) -> bool {
        self.indices.contains_key(name)
    }

    pub fn index(&self, name: &str) -> Result<usize> {
        let names = self.entries.iter().map(|(name, _)| name.as_str());
        self.indices.get(name).copied().ok_or_else(|| unknown(self.kind, name, names))
    }
}
