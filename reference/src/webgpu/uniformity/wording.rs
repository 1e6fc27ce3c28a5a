//! A violation as a finding: a headline, and a line for each step of its chain.

use naga::Span;

use super::analysis::{Collective, Rule, Violation};
use super::graph::{Step, StepKind};
use crate::webgpu::finding::{Finding, FindingKind};
use crate::webgpu::shader::Module;

/// A longer piece of source is cut short.
const MAX_QUOTED_CHARACTERS: usize = 60;

pub(super) fn finding(module: &Module, Violation { collective, function, chain }: &Violation) -> Finding {
    let Collective { name, span, rule, parameter } = *collective;
    let need = parameter.map_or("uniform control flow".into(), |parameter| format!("a uniform {parameter}"));
    let mut message = format!("browsers refuse the shader, since {name} needs {need} in `{function}`");
    for step in chain {
        let line = module.line_of(step.span).map(|line| format!("line {line}: ")).unwrap_or_default();
        message += &format!("\n{line}{}", describe(module, step));
    }
    Finding {
        line: module.line_of(span),
        excerpt: module.excerpt(span),
        help: Some(help(rule, parameter)),
        ..Finding::new(FindingKind::Uniformity, message)
    }
}

fn describe(module: &Module, Step { span, kind }: &Step) -> String {
    match kind {
        StepKind::ReadsInput(name) => format!("the input `{name}` may differ between invocations"),
        StepKind::ReadsMutable(name) => {
            format!("`{name}` can be written, so it may differ between invocations")
        }
        StepKind::CallsBuiltIn(name) => format!("the result of {name} may differ between invocations"),
        StepKind::Assigns(name) => format!("`{name}` depends on that"),
        StepKind::Branches(name) => match name.clone().or_else(|| quote(module, *span)) {
            Some(condition) => format!("the branch on `{condition}` depends on that"),
            None => "a branch depends on that".into(),
        },
        StepKind::Returns => "so only some invocations may return here".into(),
        StepKind::Breaks => "so only some invocations may break out here".into(),
        StepKind::Continues => "so only some invocations may continue here".into(),
        StepKind::Calls(name) => format!("so only some invocations may call `{name}`"),
        StepKind::PassesTo(name) => format!("that is passed to `{name}`"),
        StepKind::ComesBackFrom(name) => format!("what `{name}` gives back depends on that"),
        StepKind::Omitted => "(more steps)".into(),
    }
}

fn quote(module: &Module, span: Span) -> Option<String> {
    let source = module.text.get(span.to_range()?)?;
    let on_one_line = Vec::from_iter(source.split_whitespace()).join(" ");
    Some(match on_one_line.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}…", &on_one_line[..end]),
        None => on_one_line,
    })
}

fn help(rule: Rule, parameter: Option<&str>) -> &'static str {
    match (rule, parameter) {
        (Rule::Derivative, _) => {
            "call it before the branch, or use textureSampleLevel or textureSampleGrad. \
             If no quad can diverge, write `diagnostic(off, derivative_uniformity);`"
        }
        (Rule::Subgroup, _) => {
            "call it outside the branch, with arguments that the subgroup shares. \
             If you mean it as it is, write `diagnostic(off, subgroup_uniformity);`"
        }
        (Rule::Synchronization, None) => {
            "let every invocation reach it, and guard only the work around it. \
             To branch on a value in workgroup memory, read it with workgroupUniformLoad"
        }
        (Rule::Synchronization, Some(_)) => "give all invocations of the workgroup the same index",
    }
}
