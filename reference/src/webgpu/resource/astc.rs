//! Finds the texels of an ASTC block that the LDR profile decodes to the error colour.
//!
//! Those are all texels of an illegal block, and each partition whose endpoint mode is HDR. The names and the layouts
//! are those of the Khronos Data Format Specification's chapter on ASTC.

const VOID_EXTENT: u32 = 0x1fc;
const HDR_ENDPOINT_MODES: [u32; 6] = [2, 3, 7, 11, 14, 15];
const MAX_WEIGHTS: u32 = 64;
const WEIGHT_BITS: std::ops::RangeInclusive<u32> = 24..=96;
const MAX_ENDPOINT_VALUES: u32 = 18;

fn field(block: u128, first: u32, count: u32) -> u32 {
    (block >> first) as u32 & ((1 << count) - 1)
}

/// What a block's first 11 bits say of its weights.
struct BlockMode {
    grid: [u32; 2],
    is_dual_plane: bool,
    /// How many values a weight may have.
    levels: u32,
}

impl BlockMode {
    /// Returns `None` for a reserved mode.
    fn of(block: u128) -> Option<Self> {
        let bits = |first, count| field(block, first, count);
        let a = bits(5, 2);
        let b = bits(7, 2);
        let mut is_high_precision = bits(9, 1) == 1;
        let mut is_dual_plane = bits(10, 1) == 1;
        let grid = match (bits(0, 2), bits(2, 2)) {
            (0, 0) => return None,
            (0, _) => match (b, a) {
                (0, _) => [12, a + 2],
                (1, _) => [a + 2, 12],
                (2, _) => {
                    // This layout spends the two flags on the grid's height.
                    is_high_precision = false;
                    is_dual_plane = false;
                    [a + 6, bits(9, 2) + 6]
                }
                (_, 0) => [6, 10],
                (_, 1) => [10, 6],
                _ => return None,
            },
            (_, 0) => [b + 4, a + 2],
            (_, 1) => [b + 8, a + 2],
            (_, 2) => [a + 2, b + 8],
            _ if b < 2 => [a + 2, b + 6],
            _ => [b, a + 2],
        };
        let upper_range_bits = if bits(0, 2) == 0 { bits(2, 2) } else { bits(0, 2) };
        let range = upper_range_bits << 1 | bits(4, 1);
        let levels = if is_high_precision { [10, 12, 16, 20, 24, 32] } else { [2, 3, 4, 5, 6, 8] };
        Some(Self { grid, is_dual_plane, levels: levels[range as usize - 2] })
    }

    fn weights(&self) -> u32 {
        self.grid[0] * self.grid[1] * (1 + u32::from(self.is_dual_plane))
    }
}

/// The length of an integer sequence: five trits take 8 bits, and three quints take 7.
fn sequence_bits(count: u32, levels: u32) -> u32 {
    let plain_bits = levels.trailing_zeros();
    let packed_bits = match levels >> plain_bits {
        3 => (8 * count).div_ceil(5),
        5 => (7 * count).div_ceil(3),
        _ => 0,
    };
    count * plain_bits + packed_bits
}

/// How a legal block's texels are divided among its endpoint modes.
pub(super) struct Partitions {
    /// A void extent has none.
    endpoint_modes: Vec<u32>,
    seed: u32,
    is_small_block: bool,
}

impl Partitions {
    pub fn of_legal_block(block: u128, [width, height]: [u32; 2]) -> Option<Self> {
        let is_small_block = width * height < 31;
        if field(block, 0, 9) == VOID_EXTENT {
            return is_legal_ldr_extent(block).then_some(Self {
                endpoint_modes: Vec::new(),
                seed: 0,
                is_small_block,
            });
        }
        let mode = BlockMode::of(block)?;
        let weight_bits = sequence_bits(mode.weights(), mode.levels);
        let count = field(block, 11, 2) + 1;
        let fits = mode.grid[0] <= width && mode.grid[1] <= height && mode.weights() <= MAX_WEIGHTS;
        if !fits || !WEIGHT_BITS.contains(&weight_bits) || count == 4 && mode.is_dual_plane {
            return None;
        }
        let (endpoint_modes, header_bits) = endpoint_modes(block, count, weight_bits);
        let plane_selector_bits = if mode.is_dual_plane { 2 } else { 0 };
        let endpoint_bits = 128u32.checked_sub(header_bits + weight_bits + plane_selector_bits)?;
        let values: u32 = endpoint_modes.iter().map(|mode| 2 * (mode / 4 + 1)).sum();
        // The coarsest endpoints have six levels.
        let is_legal = values <= MAX_ENDPOINT_VALUES && sequence_bits(values, 6) <= endpoint_bits;
        is_legal.then_some(Self { endpoint_modes, seed: field(block, 13, 10), is_small_block })
    }

    pub fn is_hdr(&self, texel: [u32; 2]) -> bool {
        let partition = if self.endpoint_modes.len() > 1 { self.partition_of(texel) } else { 0 };
        self.endpoint_modes.get(partition).is_some_and(|mode| HDR_ENDPOINT_MODES.contains(mode))
    }

    /// Each partition has a sawtooth over the block, and a texel belongs to the first that is highest there.
    fn partition_of(&self, texel: [u32; 2]) -> usize {
        let count = self.endpoint_modes.len();
        let [x, y] = texel.map(|coordinate| coordinate << u32::from(self.is_small_block));
        let random = hash52(self.seed + 1024 * (count as u32 - 1));
        let by_seed = if self.seed & 2 != 0 { 4 } else { 5 };
        let by_count = if count == 3 { 6 } else { 5 };
        let shifts = if self.seed & 1 != 0 { [by_seed, by_count] } else { [by_count, by_seed] };
        let sawtooth = |partition: usize| {
            let slope = |axis: usize| (random >> (8 * partition + 4 * axis) & 0xf).pow(2) >> shifts[axis];
            let offset = random >> (14 - 4 * partition);
            (slope(0) * x + slope(1) * y + offset) & 0x3f
        };
        (0..count).rev().max_by_key(|&partition| sawtooth(partition)).unwrap_or(0)
    }
}

/// Returns each partition's mode, and the number of bits that hold neither weights, endpoints nor the plane selector.
fn endpoint_modes(block: u128, count: u32, weight_bits: u32) -> (Vec<u32>, u32) {
    if count == 1 {
        return (vec![field(block, 13, 4)], 17);
    }
    let selector = field(block, 23, 2);
    if selector == 0 {
        return (vec![field(block, 25, 4); count as usize], 29);
    }
    // The modes do not fit in the header, and go on just below the weights.
    let extra_bits = 3 * count - 4;
    let packed = field(block, 25, 4) | field(block, 128 - weight_bits - extra_bits, extra_bits) << 4;
    let mode = |partition: u32| {
        let class = selector - 1 + (packed >> partition & 1);
        class << 2 | packed >> (count + 2 * partition) & 3
    };
    ((0..count).map(mode).collect(), 29 + extra_bits)
}

fn is_legal_ldr_extent(block: u128) -> bool {
    let is_hdr = field(block, 9, 1) == 1;
    let has_reserved_bits = field(block, 10, 2) == 3;
    let [min_s, max_s, min_t, max_t] = [12, 25, 38, 51].map(|first| field(block, first, 13));
    let has_no_extent = [min_s, max_s, min_t, max_t] == [0x1fff; 4];
    !is_hdr && has_reserved_bits && (has_no_extent || min_s < max_s && min_t < max_t)
}

fn hash52(mut value: u32) -> u32 {
    value ^= value >> 15;
    value = value.wrapping_mul(0xeede_0891);
    value ^= value >> 5;
    value = value.wrapping_add(value << 16);
    value ^= value >> 7;
    value ^= value >> 3;
    value ^= value << 6;
    value ^ value >> 17
}
