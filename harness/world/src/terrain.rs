//! Endless land from a seed. Each block depends only on its position, so any box of it can be made alone.

use glam::IVec3;

use crate::noise::Noise;
use crate::volume::BlockVolume;
use crate::{Block, Kind};

/// Nothing is generated at or above this height.
pub(crate) const TOP: i32 = 63;
const SEA_LEVEL: i32 = 16;
const SNOW_LINE: i32 = 36;
/// No tree or building reaches further from its foot than this.
const STRUCTURE_REACH: i32 = 3;
const BANNER_COLORS: [[f32; 3]; 3] = [[0.8, 0.03, 0.03], [0.9, 0.6, 0.02], [0.35, 0.05, 0.7]];

/// A kind of generated land.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Terrain {
    /// Grass, lakes, woods and glasshouses.
    #[default]
    Hills,
    /// Sand, pools and brick towers.
    Dunes,
    /// A stone floor and roof, with pools and lamps.
    Caverns,
}

struct Site<'a> {
    terrain: Terrain,
    noise: Noise,
    volume: &'a mut BlockVolume,
    /// By kind.
    numbers: Vec<usize>,
}

pub(crate) fn generate(terrain: Terrain, seed: u64, volume: &mut BlockVolume) {
    let numbers = Kind::NAMED.iter().map(|&(_, kind)| volume.number_of(Some(kind.into()))).collect();
    let min = volume.min;
    let max = volume.max();
    let mut site = Site { terrain, noise: Noise(seed), volume, numbers };
    for x in min.x..=max.x {
        for z in min.z..=max.z {
            site.pillar(x, z);
        }
    }
    match terrain {
        Terrain::Hills => {
            site.scatter(7, Site::tree);
            site.scatter(40, Site::glasshouse);
        }
        Terrain::Dunes => site.scatter(36, Site::tower),
        Terrain::Caverns => site.scatter(13, Site::lamp_post),
    }
}

impl Site<'_> {
    /// The height just above the ground.
    fn ground(&self, x: i32, z: i32) -> i32 {
        let noise = |scale| self.noise.smooth(x, z, scale);
        (match self.terrain {
            Terrain::Hills => 22.0 + 14.0 * noise(6) + 6.0 * noise(5) + 1.5 * noise(3),
            Terrain::Dunes => 27.0 + 6.0 * noise(6) - 12.0 * noise(5).abs(),
            Terrain::Caverns => 18.0 + 5.0 * noise(4) + 1.5 * noise(2),
        }) as i32
    }

    fn put(&mut self, foot: IVec3, from: [i32; 3], to: [i32; 3], kind: Kind) {
        self.volume.fill(foot + IVec3::from(from), foot + IVec3::from(to), self.numbers[kind as usize]);
    }

    fn pillar(&mut self, x: i32, z: i32) {
        let foot = IVec3::new(x, 0, z);
        let ground = self.ground(x, z);
        let [soil, surface] = match self.terrain {
            Terrain::Caverns => [Kind::Stone; 2],
            Terrain::Hills if ground > SNOW_LINE => [Kind::Stone, Kind::Snow],
            Terrain::Hills if ground > SEA_LEVEL + 1 => [Kind::Dirt, Kind::Grass],
            Terrain::Hills | Terrain::Dunes => [Kind::Sand; 2],
        };
        let mut bottom = 0;
        for (top, kind) in
            [(ground - 3, Kind::Stone), (ground - 1, soil), (ground, surface), (SEA_LEVEL, Kind::Water)]
        {
            self.put(foot, [0, bottom, 0], [0, top - 1, 0], kind);
            bottom = top;
        }
        if self.terrain == Terrain::Caverns {
            let roof = 34.0 + 7.0 * self.noise.smooth(z, x, 3) + 4.0 * self.noise.smooth(z, x, 5);
            self.put(foot, [0, roof as i32, 0], [0, 47, 0], Kind::Stone);
        }
    }

    /// Builds at one place on dry land in each square of a grid, in an order that is the same for every volume.
    fn scatter(&mut self, spacing: i32, build: fn(&mut Self, IVec3, u64)) {
        let [from, to] = [self.volume.min - STRUCTURE_REACH, self.volume.max() + STRUCTURE_REACH]
            .map(|corner| corner.div_euclid(IVec3::splat(spacing)));
        for (column, row) in (from.x..=to.x).flat_map(|column| (from.z..=to.z).map(move |row| (column, row)))
        {
            let dice = self.noise.salted(spacing as u64).hash(column, row);
            let [x, z] = [(column, dice), (row, dice >> 12)]
                .map(|(square, dice)| square * spacing + (dice % (spacing as u64 - 2)) as i32);
            let foot = IVec3::new(x, self.ground(x, z), z);
            if foot.y > SEA_LEVEL + 1 {
                build(self, foot, dice >> 24);
            }
        }
    }

    fn tree(&mut self, foot: IVec3, dice: u64) {
        let wooded = self.noise.salted(1).smooth(foot.x, foot.z, 5) > (dice % 100) as f32 / 60.0 - 0.6;
        if wooded && foot.y <= SNOW_LINE {
            let trunk = 4 + (dice / 100 % 3) as i32;
            self.put(foot, [-2, trunk - 1, -1], [2, trunk, 1], Kind::Leaves);
            self.put(foot, [-1, trunk - 1, -2], [1, trunk, 2], Kind::Leaves);
            self.put(foot, [-1, trunk + 1, -1], [1, trunk + 1, 1], Kind::Leaves);
            self.put(foot, [0; 3], [0, trunk - 1, 0], Kind::Log);
        }
    }

    fn glasshouse(&mut self, foot: IVec3, dice: u64) {
        self.put(foot, [-3, -4, -3], [3, 0, 3], Kind::Brick);
        self.put(foot, [-3, 1, -3], [3, 3, 3], Kind::Glass);
        self.volume.fill(foot + IVec3::new(-2, 1, -2), foot + IVec3::new(2, 3, 2), 0);
        self.put(foot, [0, 1, 0], [0, 1, 0], Kind::Lamp);
        self.put(foot, [-3, 4, -3], [3, 4, 3], Kind::Planks);
        self.banner(foot + 5 * IVec3::Y, dice);
    }

    fn tower(&mut self, foot: IVec3, dice: u64) {
        let top = 7 + (dice % 7) as i32;
        self.put(foot, [-2, -4, -2], [2, top, 2], Kind::Brick);
        self.put(foot, [-1, top + 1, -1], [1, top + 2, 1], Kind::Glass);
        self.put(foot, [0, top + 1, 0], [0, top + 1, 0], Kind::Lamp);
        self.banner(foot + (top + 3) * IVec3::Y, dice);
    }

    fn lamp_post(&mut self, foot: IVec3, dice: u64) {
        let top = 1 + (dice % 3) as i32;
        self.put(foot, [0; 3], [0, top - 1, 0], Kind::Log);
        self.put(foot, [0, top, 0], [0, top, 0], Kind::Lamp);
    }

    fn banner(&mut self, at: IVec3, dice: u64) {
        let number = self.volume.number_of(Some(Block::banner(BANNER_COLORS[(dice % 3) as usize])));
        self.volume.fill(at, at, number);
    }
}
