//! Reads how the running test is declared, since Rust's harness tells a test neither that nor how it ended.
//!
//! Where the declaration cannot be found, as for a test that a macro writes, nothing is assumed and a failure is kept.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::origin::{EXECUTABLE, running_test, workspace_root};

/// The Rust files of this program's own crate, with its root first. rustc lists them in a file beside the program.
pub(super) static SOURCES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let rules = std::fs::read_to_string(EXECUTABLE.with_extension("d")).unwrap_or_default();
    let names = rules.lines().filter_map(|line| line.strip_suffix(':')).filter(|name| name.ends_with(".rs"));
    names.map(|name| workspace_root().join(name.replace("\\ ", " "))).collect()
});

#[derive(Debug, PartialEq, Eq)]
pub(super) struct TestDeclaration {
    /// What its panic must say, if it is to panic. That is empty if any will do.
    expected_panic: Option<String>,
    pub returns_a_value: bool,
}

impl TestDeclaration {
    /// Returns nothing unless all the functions of that name agree.
    pub fn of_running_test() -> Option<Self> {
        let test = running_test()?;
        let name = test.rsplit("::").next()?;
        let texts = SOURCES.iter().filter_map(|path| std::fs::read_to_string(path).ok());
        let mut declarations = texts.flat_map(|text| Self::all_in(&text, name));
        let first = declarations.next()?;
        declarations.all(|other| other == first).then_some(first)
    }

    fn all_in(text: &str, name: &str) -> Vec<Self> {
        let declaration = |(start, _)| {
            let (before, after) = text.split_at(start);
            let is_in_item = |line: &&str| !line.ends_with([';', '{', '}']);
            let mut attributes = before.lines().rev().map(str::trim).take_while(is_in_item);
            let arguments = attributes.find_map(|line| line.strip_prefix("#[should_panic"));
            let signature = after.split('{').next().unwrap_or_default();
            Self {
                expected_panic: arguments.and_then(expected_words),
                returns_a_value: signature.contains("->"),
            }
        };
        text.match_indices(&format!("fn {name}(")).map(declaration).collect()
    }

    /// Says whether it passes by panicking with this message.
    pub fn expects(&self, message: &str) -> bool {
        self.expected_panic.as_ref().is_some_and(|words| message.contains(words))
    }
}

/// Takes what follows `#[should_panic` on its line. Rust's common escapes are JSON's too.
fn expected_words(arguments: &str) -> Option<String> {
    if arguments.starts_with(']') {
        return Some(String::new());
    }
    serde_json::from_str(arguments.get(arguments.find('"')?..=arguments.rfind('"')?)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_says_what_panic_it_expects_and_whether_it_returns() {
        let text = "#[test]\n#[should_panic]\nfn any() {}\n\n#[test]\nfn plain() -> Outcome {\n}\n\
            #[should_panic(expected = \"pass \\\"sky\\\"\")]\n#[test]\nfn some() {\n}\n\
            // #[should_panic]\n#[test]\nfn commented() {}\n";
        let of = |name| TestDeclaration::all_in(text, name).remove(0);
        assert!(of("any").expects("anything") && !of("any").returns_a_value);
        assert!(!of("plain").expects("anything") && of("plain").returns_a_value);
        assert!(of("some").expects("in pass \"sky\"") && !of("some").expects("in pass \"sea\""));
        assert!(!of("commented").expects("anything"));
        assert_eq!(TestDeclaration::all_in(text, "an"), []);
    }
}
