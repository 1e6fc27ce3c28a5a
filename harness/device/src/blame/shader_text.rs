//! Hashes the part of a module's WGSL that one entry point depends on.
//!
//! Comments, white space, the order of declarations, the names of locals and all that the entry point never reaches are
//! left out, so that no such edit is blamed. It reads the text and not naga's IR, which changes between releases.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use viewproof_reference::private::command::Digest;
use viewproof_reference::private::shader::{EntryPoint, Module, Shader};

use super::shader_lines::{Source, SourceLine};
use crate::wgsl_text::Translation;

const DECLARATION_KEYWORDS: [&str; 6] = ["fn", "struct", "alias", "const", "override", "var"];

/// One declaration at module scope.
struct Declaration {
    hash: u64,
    /// Its bytes in the text without comments.
    span: Range<usize>,
    is_function: bool,
    /// The names that it calls.
    calls: BTreeSet<String>,
    /// The other names in it, of which some are locals or builtins.
    mentions: BTreeSet<String>,
    /// Each name with a member that follows it, or with `None` where it stands alone.
    accesses: BTreeSet<(String, Option<String>)>,
}

struct Declarations {
    /// It keeps the module's address from being used again.
    module: Arc<Module>,
    wgsl: String,
    /// By name. They are made only for a snapshot's digests.
    sources: OnceLock<BTreeMap<String, Arc<Source>>>,
    by_name: BTreeMap<String, Declaration>,
    /// The names that entry points and overrides have in the text, if the module was not WGSL.
    renamed: HashMap<String, String>,
}

/// Reads each module once.
#[derive(Default)]
pub struct ShaderHashes {
    modules: HashMap<usize, Declarations>,
    /// By address. Each keeps its shader, so that the address is not used again.
    shaders: HashMap<usize, (Arc<Shader>, Reading)>,
}

/// What the text says of one entry point.
struct Reading {
    hash: u64,
    /// The names of the declarations that it reaches.
    reached: Vec<String>,
    accesses: BTreeSet<(String, Option<String>)>,
}

impl ShaderHashes {
    /// Two shaders that have the same hash compute the same.
    pub fn of(&mut self, shader: &Arc<Shader>) -> u64 {
        self.reading(shader).hash
    }

    /// Says whether the shader names this member of a variable. With `None`, it says whether it uses the variable whole.
    pub fn accesses(&mut self, shader: &Arc<Shader>, variable: &str, member: Option<&str>) -> bool {
        self.reading(shader).accesses.contains(&(variable.into(), member.map(String::from)))
    }

    /// Returns the declarations that the shader reaches, in the order of its text.
    pub(super) fn sources(&mut self, shader: &Arc<Shader>) -> Vec<Arc<Source>> {
        let reached = self.reading(shader).reached.clone();
        let all = self.modules[&Arc::as_ptr(&shader.entry_point.module).addr()].sources();
        let mut sources = Vec::from_iter(reached.iter().map(|name| all[name].clone()));
        sources.sort_by_key(|source| source.lines.first().map(|line| line.number));
        sources
    }

    fn reading(&mut self, shader: &Arc<Shader>) -> &Reading {
        let address = Arc::as_ptr(shader).addr();
        if !self.shaders.contains_key(&address) {
            let reading = self.read(shader);
            self.shaders.insert(address, (shader.clone(), reading));
        }
        &self.shaders[&address].1
    }

    fn read(&mut self, shader: &Shader) -> Reading {
        let EntryPoint { module, name, constants, .. } = &shader.entry_point;
        let declarations =
            self.modules.entry(Arc::as_ptr(module).addr()).or_insert_with(|| Declarations::of(module));
        let in_text = |name: &String| declarations.renamed.get(name).unwrap_or(name).clone();
        let reached = declarations.reached_from(in_text(name));
        let mut digest = Digest::default();
        for declaration in reached.values() {
            digest.add(declaration.hash);
        }
        // An override that is given by its number may be any of them.
        let overrides = constants
            .iter()
            .map(|(name, value)| (in_text(name), value.to_bits()))
            .filter(|(name, _)| reached.contains_key(name) || name.parse::<u16>().is_ok());
        for (name, value) in BTreeSet::from_iter(overrides) {
            digest.add(Digest::of(name.as_bytes()));
            digest.add(value);
        }
        let accesses =
            reached.values().flat_map(|declaration| declaration.accesses.iter().cloned()).collect();
        Reading { hash: digest.finish(), reached: reached.into_keys().collect(), accesses }
    }
}

impl Declarations {
    /// A module that WGSL cannot hold has none, and is never blamed by its text.
    fn of(module: &Arc<Module>) -> Self {
        let Translation { wgsl, renamed } = Translation::of(module).unwrap_or_default();
        let code = without_comments(&wgsl);
        let tokens = tokens(&code);
        let mut by_name = BTreeMap::new();
        let mut depth = 0;
        for declaration in tokens.split_inclusive(|&token| {
            depth += i32::from(token == "{") - i32::from(token == "}");
            depth == 0 && (token == ";" || token == "}")
        }) {
            by_name.extend(Declaration::named(declaration, &code));
        }
        Self { module: module.clone(), wgsl, sources: OnceLock::new(), by_name, renamed }
    }

    fn sources(&self) -> &BTreeMap<String, Arc<Source>> {
        self.sources.get_or_init(|| {
            let code = without_comments(&self.wgsl);
            let line_ends = Vec::from_iter(code.match_indices('\n').map(|(end, _)| end));
            let texts = Vec::from_iter(self.wgsl.split('\n'));
            let source = |name: &String, Declaration { hash, span, .. }: &Declaration| {
                let first_line = line_ends.partition_point(|&end| end < span.start);
                let mut lines = Vec::new();
                for (code, place) in code[span.clone()].split('\n').zip(first_line..) {
                    let letters = String::from_iter(code.split_whitespace());
                    if !letters.is_empty() {
                        let hash = Digest::of(letters.as_bytes()) as u16;
                        lines.push(SourceLine {
                            number: place + 1,
                            text: texts[place].trim_end().into(),
                            hash,
                        });
                    }
                }
                Source { module: self.module.label.clone(), name: name.clone(), hash: *hash as u32, lines }
            };
            self.by_name
                .iter()
                .map(|(name, declaration)| (name.clone(), source(name, declaration).into()))
                .collect()
        })
    }

    fn reached_from(&self, entry_point: String) -> BTreeMap<String, &Declaration> {
        let mut reached = BTreeMap::new();
        let mut frontier = vec![entry_point];
        while let Some(name) = frontier.pop() {
            let Some(declaration) = self.by_name.get(&name) else { continue };
            if reached.insert(name, declaration).is_none() {
                // Only a call reaches a function, so a local that shares its name does not.
                let is_value =
                    |name: &&String| self.by_name.get(*name).is_some_and(|other| !other.is_function);
                frontier
                    .extend(declaration.mentions.iter().filter(is_value).chain(&declaration.calls).cloned());
            }
        }
        reached
    }
}

impl Declaration {
    /// Returns nothing for a directive or an assertion. The tokens are slices of `code`.
    fn named(tokens: &[&str], code: &str) -> Option<(String, Self)> {
        let start_of = |token: &str| token.as_ptr().addr() - code.as_ptr().addr();
        let last = tokens.last()?;
        let keyword = tokens.iter().position(|token| DECLARATION_KEYWORDS.contains(token))?;
        let name = declared_by(tokens, keyword)?;
        let is_function = tokens[keyword] == "fn";
        let locals = if is_function { locals_of(&tokens[keyword..]) } else { Vec::new() };
        let mut this = Self {
            hash: 0,
            span: start_of(tokens[0])..start_of(last) + last.len(),
            is_function,
            calls: BTreeSet::new(),
            mentions: BTreeSet::new(),
            accesses: BTreeSet::new(),
        };
        let mut digest = Digest::default();
        for (place, &token) in tokens.iter().enumerate() {
            let is_fixed_name = matches!(tokens[..place], [.., "." | "@"] | [.., "builtin", "("]);
            let is_called = tokens.get(place + 1) == Some(&"(");
            // A trailing comma comes and goes as a list is formatted.
            if token == "," && matches!(tokens.get(place + 1), Some(&(")" | "}"))) {
                continue;
            }
            let local =
                locals.iter().position(|&local| local == token).filter(|_| !is_fixed_name && !is_called);
            digest.add(local.map_or_else(|| Digest::of(token.as_bytes()), |number| number as u64));
            if !is_fixed_name && token.starts_with(is_in_word) {
                if is_called { &mut this.calls } else { &mut this.mentions }.insert(token.into());
                let member =
                    if let [".", member, ..] = tokens[place + 1..] { Some(member.into()) } else { None };
                if is_function {
                    this.accesses.insert((token.into(), member));
                }
            }
        }
        this.hash = digest.finish();
        Some((name.into(), this))
    }
}

/// Returns the name that follows a keyword, past an address space.
fn declared_by<'a>(tokens: &[&'a str], keyword: usize) -> Option<&'a str> {
    match tokens[keyword + 1..] {
        ["<", ref rest @ ..] => rest.get(rest.iter().position(|&token| token == ">")? + 1).copied(),
        [name, ..] => Some(name),
        [] => None,
    }
}

/// Returns a function's parameters and locals, in the order of their declarations.
fn locals_of<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let body = tokens.iter().position(|&token| token == "{").unwrap_or(tokens.len());
    let parameters = tokens[..body].array_windows().filter(|[_, next]| *next == ":").map(|[name, _]| *name);
    let keywords = (body..tokens.len()).filter(|&place| matches!(tokens[place], "let" | "var" | "const"));
    parameters.chain(keywords.filter_map(|keyword| declared_by(tokens, keyword))).collect()
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Splits code into words and single signs.
fn tokens(code: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = code.trim_start();
    while let Some(first) = rest.chars().next() {
        let word_end = rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len());
        let (token, after) = rest.split_at(word_end.max(first.len_utf8()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

/// Puts a space in place of each comment, and keeps its line ends. WGSL has no strings, and its block comments nest.
pub(super) fn without_comments(text: &str) -> String {
    let mut kept = String::new();
    let mut depth = 0;
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '/' if letters.next_if_eq(&'*').is_some() => depth += 1,
            '*' if depth > 0 && letters.next_if_eq(&'/').is_some() => {
                depth -= 1;
                kept.push(' ');
            }
            '/' if depth == 0 && letters.peek() == Some(&'/') => {
                kept.push(letters.find(|&end| end == '\n' || end == '\r').unwrap_or(' '));
            }
            _ if depth == 0 || letter == '\n' => kept.push(letter),
            _ => {}
        }
    }
    kept
}
