//! One machine's share of the work.

use std::num::NonZeroU32;
use std::str::FromStr;

/// Every `count`th item, starting with the one at `index`. As text it counts from 1, so `2/8` has index 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 0.
    pub index: u32,
    /// How many shards share the work.
    pub count: NonZeroU32,
}

/// The text names no shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("write it as 2/8, with the first number from 1 to the second")]
pub struct BadShard;

impl Shard {
    /// All of the work.
    pub const WHOLE: Self = Self { index: 0, count: NonZeroU32::MIN };

    /// This shard's items, in order.
    pub fn of<I: IntoIterator>(self, all: I) -> std::iter::StepBy<std::iter::Skip<I::IntoIter>> {
        all.into_iter().skip(self.index as usize).step_by(self.count.get() as usize)
    }
}

impl FromStr for Shard {
    type Err = BadShard;

    fn from_str(text: &str) -> Result<Self, BadShard> {
        let (number, count) = text.split_once('/').ok_or(BadShard)?;
        let number: NonZeroU32 = number.trim().parse().map_err(|_| BadShard)?;
        let count: NonZeroU32 = count.trim().parse().map_err(|_| BadShard)?;
        if number > count {
            return Err(BadShard);
        }
        Ok(Self { index: number.get() - 1, count })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_count_from_one_and_share_every_item() {
        let items = |text: &str| text.parse().map(|shard: Shard| Vec::from_iter(shard.of(0..7)));
        assert_eq!(items("1/3"), Ok(vec![0, 3, 6]));
        assert_eq!(items(" 2 / 3 "), Ok(vec![1, 4]));
        assert_eq!(items("3/3"), Ok(vec![2, 5]));
        for text in ["0/3", "4/3", "1/0", "1", "a/b", "1/2/3", ""] {
            assert_eq!(items(text), Err(BadShard), "{text}");
        }
    }
}
