//! A built program that follows its source and its variants' values.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{ShaderError, ShaderSource};

/// A source, with the value of each variant that it declares.
type Recipe = (Arc<ShaderSource>, Vec<i32>);

/// A program of the caller's type `P`, which is dropped when a new one takes its place.
#[derive(Debug)]
pub struct Program<P> {
    source: Arc<ShaderSource>,
    values: BTreeMap<u32, i32>,
    built: Option<(Recipe, P)>,
    failed: Option<Recipe>,
    builds: u64,
}

impl<P> Program<P> {
    /// Nothing is built yet, and every value is 0.
    pub fn new(source: Arc<ShaderSource>) -> Self {
        Self { source, values: BTreeMap::new(), built: None, failed: None, builds: 0 }
    }

    /// Sets the value of the variant with this index.
    pub fn set(&mut self, index: u32, value: i32) {
        self.values.insert(index, value);
    }

    /// Takes another source, and keeps the values.
    pub fn set_source(&mut self, source: Arc<ShaderSource>) {
        self.source = source;
    }

    /// Builds, if the source or one of its values differs from the built one's.
    ///
    /// `build` fails with a line and a cause. The last good program then stays, and the same build is not tried twice in a row.
    pub fn refresh(
        &mut self,
        build: impl FnOnce(&str) -> Result<P, (Option<usize>, String)>,
    ) -> Result<(), ShaderError> {
        let value = |index| self.values.get(&index).copied().unwrap_or(0);
        let recipe = (self.source.clone(), self.source.variants().map(|(index, _)| value(index)).collect());
        self.failed.take_if(|failed| *failed != recipe);
        if self.failed.is_some() || self.built.as_ref().is_some_and(|(built, _)| *built == recipe) {
            return Ok(());
        }
        self.builds += 1;
        match build(&self.source.specialize(|index, _| value(index))) {
            Ok(program) => self.built = Some((recipe, program)),
            Err((line, message)) => {
                self.failed = Some(recipe);
                return Err(self.source.error(line, message));
            }
        }
        Ok(())
    }

    /// The last program that was built.
    pub fn current(&self) -> Option<&P> {
        self.built.as_ref().map(|(_, program)| program)
    }

    /// How many builds have been tried.
    pub fn builds(&self) -> u64 {
        self.builds
    }
}
