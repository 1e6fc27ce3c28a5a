//! What is known of a pixel, as bits.

pub(super) struct Marks;

impl Marks {
    pub const DRAWN: u8 = 1;
    pub const UNDECIDED: u8 = 2;
    pub const WRONG_COLOR: u8 = 4;
    pub const WRONG_ID: u8 = 8;
    pub const WRONG_DEPTH: u8 = 16;
    pub const WRONG_NUMBER: u8 = 32;
    /// A pixel that is left out has no other mark.
    pub const LEFT_OUT: u8 = 64;
    pub const WRONG: u8 = Self::WRONG_COLOR | Self::WRONG_ID | Self::WRONG_DEPTH | Self::WRONG_NUMBER;
}
