//! The part of a module's text on which one entry point may depend, so that no other edit is blamed for its result.

use super::EntryPoint;

impl EntryPoint {
    /// Its module's WGSL, with no comments, no white space and no body of another entry point.
    pub fn significant_text(&self) -> String {
        let others = self.module.ir.entry_points.iter().filter(|other| other.name != self.name);
        let heads = Vec::from_iter(others.map(|other| format!("fn{}(", other.name)));
        let (mut kept, mut head_start, mut depth, mut is_another) = (String::new(), 0, 0, false);
        for letter in without_comments(&self.module.text).chars().filter(|letter| !letter.is_whitespace()) {
            if letter == '{' && depth == 0 {
                is_another = heads.iter().any(|head| kept[head_start..].contains(head));
            }
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            kept.extend((depth == 0 || !is_another).then_some(letter));
            if letter == '}' && depth == 0 {
                head_start = kept.len();
            }
        }
        kept
    }
}

/// WGSL has no strings, and its block comments nest.
fn without_comments(text: &str) -> String {
    let (mut kept, mut depth, mut letters) = (String::new(), 0, text.chars().peekable());
    while let Some(letter) = letters.next() {
        match letter {
            '/' if letters.next_if_eq(&'*').is_some() => depth += 1,
            '*' if depth > 0 && letters.next_if_eq(&'/').is_some() => depth -= 1,
            '/' if depth == 0 && letters.peek() == Some(&'/') => {
                _ = letters.find(|&end| end == '\n' || end == '\r')
            }
            _ => kept.extend((depth == 0).then_some(letter)),
        }
    }
    kept
}
