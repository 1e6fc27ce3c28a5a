use std::rc::Rc;

use proptest::prelude::*;
use viewproof_core::shaders::{Program, ShaderSource};

use crate::machine::{Model, check};

const SOURCES: [&str; 2] = ["#pragma variant 0 A\n#pragma variant 2 C", "#pragma variant 2 C\n"];

#[derive(Clone, Debug)]
enum Op {
    Set(usize, i32),
    Source(usize),
    /// A build fails if some value is 2.
    Refresh,
}

#[derive(Clone, Debug, Default)]
struct Plain {
    source: usize,
    values: [i32; 3],
    built: Option<String>,
    last_wanted: Option<String>,
    builds: u64,
}

struct Real {
    program: Program<(String, Rc<()>)>,
    alive: Rc<()>,
}

fn source(index: usize) -> ShaderSource {
    ShaderSource::parse("a.wgsl", SOURCES[index]).unwrap()
}

impl Default for Real {
    fn default() -> Self {
        Self { program: Program::new(source(0).into()), alive: Rc::default() }
    }
}

impl Model for Plain {
    type Op = Op;
    /// The program, the error, the number of builds, and how many programs are alive.
    type Seen = (Option<String>, Option<String>, u64, usize);
    type Real = Real;

    fn ops() -> BoxedStrategy<Op> {
        prop_oneof![4 => (0..3usize, 0..3).prop_map(|(index, value)| Op::Set(index, value)), 1 => (0..2usize).prop_map(Op::Source), 4 => Just(Op::Refresh)].boxed()
    }

    fn expect(&mut self, op: &Op) -> Self::Seen {
        let [a, _, c] = self.values;
        let mut error = None;
        match *op {
            Op::Set(index, value) => self.values[index] = value,
            Op::Source(index) => self.source = index,
            Op::Refresh => {
                let wanted = Some(
                    [format!("const A = {a};\nconst C = {c};"), format!("const C = {c};\n")][self.source]
                        .clone(),
                );
                if std::mem::replace(&mut self.last_wanted, wanted.clone()) != wanted && self.built != wanted
                {
                    self.builds += 1;
                    if wanted.as_ref().is_some_and(|text| text.contains('2')) {
                        error = Some("a.wgsl, line 1: too large".into())
                    } else {
                        self.built = wanted
                    }
                }
            }
        }
        (self.built.clone(), error, self.builds, self.built.iter().count())
    }

    fn observe(Real { program, alive }: &mut Real, op: &Op) -> Self::Seen {
        let mut error = None;
        match *op {
            Op::Set(index, value) => program.set(index as u32, value),
            Op::Source(index) => program.set_source(source(index).into()),
            Op::Refresh => {
                let build = |text: &str| {
                    if text.contains('2') {
                        Err((Some(1), "too large".into()))
                    } else {
                        Ok((text.into(), alive.clone()))
                    }
                };
                error = program.refresh(build).err().map(|error| error.to_string());
            }
        }
        (
            program.current().map(|(text, _)| text.clone()),
            error,
            program.builds(),
            Rc::strong_count(alive) - 1,
        )
    }
}

#[test]
fn rebuilds_and_failures_match_the_model() {
    check::<Plain>();
}

#[test]
fn a_pragma_becomes_a_constant_on_its_own_line() {
    let source = ShaderSource::parse(
        "a.wgsl",
        "\u{feff}// é\r\n  #pragma  variant 7 FOG // how\r\n// #pragma no\r\n#pragma variant 0 B",
    )
    .unwrap();
    assert_eq!(
        source.specialize(|index, _| -(index as i32)),
        "// é\r\nconst FOG = -7;\r\n// #pragma no\r\nconst B = 0;"
    );
}

#[test]
fn a_bad_pragma_names_its_file_and_line() {
    for (line, cause) in [
        ("#pragma variant 1 B", "variant 1 A is already"),
        ("#pragma variant 2 A", "variant 1 A is already"),
        ("#pragma variant -1 B", "`-1`"),
        ("#pragma variant 2 B;", "`B;`"),
        ("#pragma once", "must read"),
    ] {
        let error =
            ShaderSource::parse("a.wgsl", &format!("#pragma variant 1 A\n\n{line}")).unwrap_err().to_string();
        assert!(error.starts_with("a.wgsl, line 3: ") && error.contains(cause), "{error}");
    }
}
