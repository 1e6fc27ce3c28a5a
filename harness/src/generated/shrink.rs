//! Delta debugging over triangles.

use super::Generated;

impl Generated {
    /// Removes triangles for as long as `fails` still holds. In the result, no one triangle can go.
    pub fn shrink<E>(mut self, mut fails: impl FnMut(&Self) -> Result<bool, E>) -> Result<Self, E> {
        let mut chunk = self.triangle_count().div_ceil(2).max(1);
        loop {
            let mut start = 0;
            let before = self.triangle_count();
            while start < self.triangle_count() {
                let smaller = self.without(start..start + chunk);
                if fails(&smaller)? {
                    self = smaller;
                } else {
                    start += chunk;
                }
            }
            if chunk == 1 && self.triangle_count() == before {
                return Ok(self);
            }
            chunk = chunk.div_ceil(2);
        }
    }

    /// Triangles are numbered through all the models.
    fn without(&self, dropped: std::ops::Range<usize>) -> Self {
        let mut smaller = self.clone();
        let mut numbers = 0..;
        for model in &mut smaller.models {
            model.triangles.retain(|_| numbers.next().is_some_and(|number| !dropped.contains(&number)));
        }
        smaller.models.retain(|model| !model.triangles.is_empty());
        smaller
    }
}
