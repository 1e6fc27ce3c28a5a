//! Refuses WGSL that would overflow naga's stack, which aborts the process.
//!
//! naga limits how deep brackets and braces nest. It also recurses on chains that have none: of operators, of `else if`,
//! and of declarations that name each other. So those are counted here, in text that need not be valid.

const MAX_OPERATORS: usize = 2000;
const MAX_BLOCKS: usize = 500;
const MAX_DECLARATIONS: usize = 4000;
/// naga's own limit is lower.
const MAX_BRACKETS: usize = 500;

const DECLARATION_KEYWORDS: [&str; 6] = ["fn", "struct", "alias", "const", "override", "var"];
const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

/// A shader has passed a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {limit}")]
pub struct TooDeep {
    /// From 1.
    pub line: usize,
    /// Which it has passed.
    pub limit: Limit,
}

/// What is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// Operators, indices and members, from an expression's root to its deepest leaf.
    #[error("one expression has over {MAX_OPERATORS} operators: split it with `let`")]
    Operators,
    /// Round and square brackets that are open at once.
    #[error("brackets are nested over {MAX_BRACKETS} deep")]
    Brackets,
    /// Blocks that are open at once.
    #[error("blocks are nested over {MAX_BLOCKS} deep, where each `else if` is one more: use `switch`")]
    Blocks,
    /// Those at module scope.
    #[error("the module has over {MAX_DECLARATIONS} declarations")]
    Declarations,
}

/// Returns the length of the block comment that starts a text. Such comments nest.
fn block_comment_length(text: &[u8]) -> usize {
    let mut depth = 0;
    let mut length = 0;
    while length < text.len() {
        match text[length..] {
            [b'/', b'*', ..] => depth += 1,
            [b'*', b'/', ..] if depth == 1 => return length + 2,
            [b'*', b'/', ..] => depth -= 1,
            _ => {
                length += 1;
                continue;
            }
        }
        length += 2;
    }
    text.len()
}

/// Returns the comment, word, number or symbol that starts a text.
fn first_token(text: &str) -> Option<&str> {
    let first = text.chars().next()?;
    let is_in_word =
        |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '.' && first.is_ascii_digit();
    let length = match text.as_bytes() {
        [b'/', b'/', ..] => text.find(LINE_BREAKS).unwrap_or(text.len()),
        [b'/', b'*', ..] => block_comment_length(text.as_bytes()),
        [b'<', b'<' | b'=', ..] => 2,
        _ if is_in_word(first) => text.find(|letter| !is_in_word(letter)).unwrap_or(text.len()),
        _ => first.len_utf8(),
    };
    Some(&text[..length])
}

/// What has been read between one pair of brackets, or outside all.
#[derive(Default)]
struct List {
    /// The depth of the deepest item before the current one.
    earlier_depth: usize,
    /// In the current item, and outside its brackets.
    operators: usize,
    /// The depth of the current item's deepest brackets.
    inner_depth: usize,
    /// How many `<` have no `>` yet. A comma among them may be a template's, which ends no item.
    open_angles: usize,
}

impl List {
    fn depth(&self) -> usize {
        self.earlier_depth.max(self.operators + self.inner_depth)
    }
}

#[derive(Default)]
struct Counter {
    list: List,
    outer_lists: Vec<List>,
    block_depth: usize,
    /// The depth at which each open block's `if` chain began, and that of the block itself.
    open_blocks: Vec<(usize, usize)>,
    /// The same for the block that the last token closed, or that an `else` goes on from.
    chain: Option<(usize, usize)>,
    is_after_else: bool,
    declarations: usize,
}

impl Counter {
    fn add_to_expression(&mut self, token: &str) {
        let list = &mut self.list;
        match token {
            ";" | "{" | "}" => {
                *list = List::default();
                self.outer_lists.clear();
            }
            "," if list.open_angles == 0 => *list = List { earlier_depth: list.depth(), ..List::default() },
            "(" | "[" => {
                list.operators += usize::from(token == "[");
                self.outer_lists.push(std::mem::take(list));
            }
            ")" | "]" => {
                let depth = list.depth();
                *list = self.outer_lists.pop().unwrap_or_default();
                list.inner_depth = list.inner_depth.max(depth);
            }
            "<" => {
                list.operators += 1;
                list.open_angles += 1;
            }
            ">" => {
                list.operators += 1;
                list.open_angles = list.open_angles.saturating_sub(1);
            }
            "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "!" | "~" | "." | "<<" | "<=" => {
                list.operators += 1
            }
            _ => {}
        }
    }

    fn add_to_blocks(&mut self, token: &str) {
        match token {
            "{" => {
                let (start, depth) = self.chain.take().unwrap_or((self.block_depth, self.block_depth));
                self.block_depth = depth + 1;
                self.open_blocks.push((start, self.block_depth));
                self.is_after_else = false;
            }
            "}" => {
                self.chain = self.open_blocks.pop();
                self.block_depth = self.chain.map_or(0, |(start, _)| start);
            }
            "else" => self.is_after_else = true,
            _ if self.is_after_else => {}
            _ => self.chain = None,
        }
        if self.open_blocks.is_empty() && DECLARATION_KEYWORDS.contains(&token) {
            self.declarations += 1;
        }
    }

    fn passed_limit(&self) -> Option<Limit> {
        let limits = [
            (self.list.depth() > MAX_OPERATORS, Limit::Operators),
            (self.outer_lists.len() > MAX_BRACKETS, Limit::Brackets),
            (self.block_depth > MAX_BLOCKS, Limit::Blocks),
            (self.declarations > MAX_DECLARATIONS, Limit::Declarations),
        ];
        limits.into_iter().find_map(|(is_passed, limit)| is_passed.then_some(limit))
    }
}

/// Fails at the first line that passes a limit.
pub fn check(wgsl: &str) -> Result<(), TooDeep> {
    let is_space = |letter: char| letter.is_whitespace() || matches!(letter, '\u{200e}' | '\u{200f}');
    let mut counter = Counter::default();
    let mut rest = wgsl.trim_start_matches(is_space);
    while let Some(token) = first_token(rest) {
        if !token.starts_with("//") && !token.starts_with("/*") {
            counter.add_to_expression(token);
            counter.add_to_blocks(token);
        }
        if let Some(limit) = counter.passed_limit() {
            let line = 1 + wgsl[..wgsl.len() - rest.len()].matches('\n').count();
            return Err(TooDeep { line, limit });
        }
        rest = rest[token.len()..].trim_start_matches(is_space);
    }
    Ok(())
}
