//! Which family a device belongs to, for its row of the profile table.

/// What a device is driven through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is a name")]
pub enum Api {
    Vulkan,
    Metal,
    Direct3d,
    OpenGl,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Maker {
    Viewproof,
    /// The reference, as it plays a card.
    Conforming,
    Llvmpipe,
    SwiftShader,
    Amd,
    Nvidia,
    /// Intel and Microsoft's WARP, which meet Direct3D's rules through any API.
    OtherDirect3d11,
    Unknown,
}

/// Each with its PCI vendor ids, and words that its adapters' names have. Software drivers have no id of their own.
const MAKERS: [(Maker, &[u32], &[&str]); 7] = [
    (Maker::Conforming, &[], &["conforming"]),
    (Maker::Viewproof, &[], &["viewproof"]),
    (Maker::Llvmpipe, &[], &["llvmpipe", "lavapipe"]),
    (Maker::SwiftShader, &[], &["swiftshader"]),
    (Maker::Amd, &[0x1002, 0x1022], &["amd", "ati", "radeon", "radv", "firepro"]),
    (Maker::Nvidia, &[0x10de], &["nvidia", "geforce", "quadro", "tesla", "titan"]),
    (Maker::OtherDirect3d11, &[0x8086, 0x1414], &["intel", "microsoft", "warp"]),
];

impl Maker {
    pub fn of(adapter_name: &str, vendor_id: u32) -> Self {
        let name = adapter_name.to_lowercase();
        let has = |word: &&str| name.split(|letter: char| !letter.is_alphanumeric()).any(|own| own == *word);
        let by_id = MAKERS.iter().find(|(_, ids, _)| ids.contains(&vendor_id));
        let by_name = || MAKERS.iter().find(|(.., words)| words.iter().any(has));
        by_id.or_else(by_name).map_or(Self::Unknown, |(maker, ..)| *maker)
    }
}
