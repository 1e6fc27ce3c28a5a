use std::collections::HashMap;

use proptest::prelude::*;
use viewproof_core::glam::IVec3;
use viewproof_core::stream::ChunkPos;
use viewproof_world::{Block, Column, Dimension, Fill, Kind, Terrain};

/// Boxes lie within this of the origin, and below this height. One ring of open air lies around them.
const REACH: i32 = 18;
const TOP: i32 = 5;

fn positions() -> impl Iterator<Item = IVec3> {
    let across = || -REACH - 1..=REACH + 1;
    across().flat_map(move |x| across().flat_map(move |z| (0..=TOP).map(move |y| IVec3::new(x, y, z))))
}

/// Lights the whole place at once, by applying the rule until nothing changes.
fn plain_light(blocks: &HashMap<IVec3, Kind>) -> HashMap<IVec3, [u8; 2]> {
    let is_clear = |at| matches!(blocks.get(&at), None | Some(Kind::Glass));
    let source = |at: IVec3| {
        [(at.y..TOP).all(|y| is_clear(at.with_y(y))), blocks.get(&at) == Some(&Kind::Lamp)]
            .map(|is| 15 * u8::from(is))
    };
    let mut light: HashMap<IVec3, [u8; 2]> = positions().map(|at| (at, source(at))).collect();
    for level in (2..=15).rev() {
        for (at, channel) in positions()
            .flat_map(|at| [(at, 0), (at, 1)])
            .filter(|(at, channel)| light[at][*channel] == level)
            .collect::<Vec<_>>()
        {
            for next in IVec3::AXES.into_iter().flat_map(|axis| [at + axis, at - axis]) {
                if let Some(held) = light
                    .get_mut(&next)
                    .filter(|_| !matches!(blocks.get(&next), Some(Kind::Stone | Kind::Lamp)))
                {
                    held[channel] = held[channel].max(level - 1);
                }
            }
        }
    }
    light
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn chunks_built_alone_are_lit_as_one_world(
        boxes in prop::collection::vec((
            prop::array::uniform2((-REACH..=REACH, 0..TOP, -REACH..=REACH).prop_map(IVec3::from)),
            prop::sample::select(vec![Some(Kind::Stone), Some(Kind::Stone), Some(Kind::Water), Some(Kind::Glass), Some(Kind::Lamp), None]),
        ), 1..10),
    ) {
        let mut blocks = HashMap::new();
        let mut fills = Vec::new();
        for ([from, to], kind) in boxes {
            let to = if kind == Some(Kind::Lamp) { from } else { to };
            fills.push(Fill::new(from, to, kind.map(Block::from)).unwrap());
            for at in positions().filter(|at| at.clamp(from.min(to), from.max(to)) == *at) {
                match kind {
                    Some(kind) => blocks.insert(at, kind),
                    None => blocks.remove(&at),
                };
            }
        }
        let dimension = Dimension::default().with_fills(fills);
        let expected = plain_light(&blocks);
        let mut columns = HashMap::new();
        for at in positions() {
            let column: &Column = columns.entry(ChunkPos::holding(at.as_dvec3())).or_insert_with_key(|chunk| dimension.column(*chunk));
            prop_assert_eq!((column.block(at), column.light(at)), (blocks.get(&at).copied().map(Block::from), expected[&at]), "at {}", at);
        }
        for (chunk, column) in columns {
            let tops = blocks.keys().filter(|at| ChunkPos::holding(at.as_dvec3()) == chunk).map(|at| at.y + 1);
            prop_assert_eq!(column.top(), tops.max().unwrap_or(0));
        }
    }
}

#[test]
fn generated_land_has_every_feature_and_hangs_on_its_seed() {
    let chunks = || (0..100).map(|index| ChunkPos { x: index % 10 - 5, z: index / 10 - (1 << 26) });
    let columns: Vec<Column> =
        chunks().map(|chunk| Dimension::generated(Terrain::Hills, 1).column(chunk)).collect();
    let has = |column: &Column, kind: Kind| {
        (0..16 * 16 * 30)
            .any(|at| column.block(IVec3::new(at % 16, 14 + at / 256, at / 16)) == Some(kind.into()))
    };
    for kind in [Kind::Grass, Kind::Water, Kind::Log, Kind::Leaves, Kind::Glass, Kind::Lamp] {
        assert!(columns.iter().any(|column| has(column, kind)), "there is no {kind:?}");
    }
    assert!(
        chunks()
            .zip(&columns)
            .all(|(chunk, column)| Dimension::generated(Terrain::Hills, 2).column(chunk) != *column)
    );
}

#[test]
fn a_damaged_chunk_is_refused_or_can_be_read() {
    let column = Dimension::generated(Terrain::Caverns, 1).column(ChunkPos::default());
    let bytes = postcard::to_stdvec(&column).unwrap();
    assert_eq!(postcard::from_bytes(&bytes), Ok(column));
    let is_refused = |index: &usize| {
        let mut damaged = bytes.clone();
        damaged[*index] ^= 0x35;
        let read = |column: Column| {
            (0..4096).step_by(61).filter_map(|at| column.block(IVec3::new(at, at / 64, at / 4))).count()
        };
        postcard::from_bytes(&damaged).map(read).is_err()
    };
    assert!((0..600).filter(is_refused).count() > 200);
}
