//! The YAML header with which each of insta's files starts.

/// A `.snap` or `.snap.new` file.
pub(super) struct SnapFile<'a> {
    /// With both of its `---` lines.
    header: &'a [u8],
    /// A text snapshot's text.
    pub body: &'a [u8],
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

impl<'a> SnapFile<'a> {
    /// Returns `None` unless the file has a whole header.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let is_rule = |line: &&[u8]| line.trim_ascii_end() == b"---";
        let mut lines = lines(bytes);
        let mut length = lines.next().filter(is_rule)?.len();
        for line in lines {
            length += line.len();
            if is_rule(&line) {
                let (header, body) = bytes.split_at(length);
                return Some(Self { header, body });
            }
        }
        None
    }

    /// The value of a key that fits on one line.
    pub fn field(&self, key: &str) -> Option<&'a [u8]> {
        lines(self.header)
            .find_map(|line| Some(line.strip_prefix(key.as_bytes())?.strip_prefix(b":")?.trim_ascii()))
    }

    pub fn is_text(&self) -> bool {
        self.field("snapshot_kind") != Some(b"binary")
    }

    /// insta notes the assertion's line in a pending header, and drops it on accepting, since it would change with each edit.
    pub fn without_line_number(&self) -> Vec<u8> {
        let kept = lines(self.header).filter(|line| !line.starts_with(b"assertion_line:"));
        kept.chain([self.body]).flatten().copied().collect()
    }
}

/// Returns the header that insta would write for a test's picture. A JSON string is a YAML one, and has no line end.
pub(super) fn of_test(source: &str, expression: &str) -> Vec<u8> {
    let scalar = |text: &str| {
        let is_plain = text.starts_with(char::is_alphabetic)
            && text.contains(['.', '/'])
            && text.chars().all(|letter| letter.is_alphanumeric() || "_-./".contains(letter));
        if is_plain { text.into() } else { serde_json::Value::from(text).to_string() }
    };
    let [source, expression] = [source, expression].map(scalar);
    format!("---\nsource: {source}\nexpression: {expression}\nextension: png\nsnapshot_kind: binary\n---\n")
        .into()
}
