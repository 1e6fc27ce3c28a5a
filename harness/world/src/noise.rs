//! Seeded noise. Stored scenes name their terrain by a seed, so these values must never change.

#[derive(Clone, Copy)]
pub(crate) struct Noise(pub u64);

impl Noise {
    /// Another noise, unrelated to this one.
    pub fn salted(self, salt: u64) -> Self {
        Self(self.hash(salt as i32, -1))
    }

    pub fn hash(self, x: i32, z: i32) -> u64 {
        let mix = |value: u64| (value ^ value >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mix(mix(self.0.wrapping_add(1) ^ mix(u64::from(x as u32) << 32 | u64::from(z as u32)))) >> 16
    }

    /// From 0 to 1, and unrelated to its neighbours.
    pub fn white(self, x: i32, z: i32) -> f32 {
        (self.hash(x, z) >> 32) as f32 / 65536.0
    }

    /// From −1 to 1, with features about 2^`scale` wide.
    pub fn smooth(self, x: i32, z: i32, scale: u32) -> f32 {
        let [across, down] = [x, z].map(|at| {
            let share = (at & ((1 << scale) - 1)) as f32 / (1 << scale) as f32;
            share * share * (3.0 - 2.0 * share)
        });
        let x = x >> scale;
        let z = z >> scale;
        let own = Self(self.0.wrapping_add(u64::from(scale) << 56));
        let row = |z: i32| own.white(x, z) * (1.0 - across) + own.white(x + 1, z) * across;
        2.0 * (row(z) * (1.0 - down) + row(z + 1) * down) - 1.0
    }
}
