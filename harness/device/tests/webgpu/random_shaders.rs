//! Seeded random WGSL: the interpreter equals the plain evaluator, and on integers both equal the driver.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use viewproof_device::TestGpu;
use viewproof_reference::Rasterizer;

use crate::support::{Bench, FAST, PLAIN, alone, for_all, on_driver};

/// More than one wave, and not a whole number of them.
const INVOCATIONS: usize = 80;
const VARIABLES: &[&str] = &["a", "b", "c", "*p", "hoard", "pair.x", "list[1]"];
const INTEGER_FORMS: &[&str] = &[
    "(X + Y)",
    "(X - Y)",
    "(X * Y)",
    "(X / Y)",
    "(X % Y)",
    "(X & Y)",
    "(X ^ Y)",
    "(X >> (Y & 7))",
    "min(X, Y)",
    "u32(i32(X) / i32(Y))",
    "select(X, Y, a < b)",
    "(countOneBits(X) + Y)",
    "list[(X + Y) % 4]",
    "vec2(X, Y)[c & 1]",
    "u32(X < Y)",
    "u32((X & 1) == 0 && (Y & 2) == 0)",
];
const FLOAT_FORMS: &[&str] = &[
    "bitcast<u32>(f32(X) / f32(Y))",
    "u32(sin(f32(X)) * f32(Y))",
    "bitcast<u32>(pow(bitcast<f32>(X), f32(Y % 5)))",
    "bitcast<u32>(min(bitcast<f32>(X), log2(f32(Y))))",
    "subgroupAdd(X + Y)",
    "subgroupShuffle(X, Y % 32)",
];

/// Its `Debug` is its source, for a failure's message.
#[derive(Clone)]
struct Program(String);

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials =
        alone![the_interpreter_equals_the_plain_evaluator, so_does_a_shader_whose_uniform_branches_are_taken];
    trials.push(on_driver("random_shaders::on_integers_both_equal_it", Default::default(), |driver| {
        for_all(25, programs(expressions(INTEGER_FORMS.into())), |program| {
            let wanted = results(driver, &program);
            prop_assert!(results(&FAST, &program) == wanted && results(&PLAIN, &program) == wanted);
            Ok(())
        });
    }));
    trials
}

fn the_interpreter_equals_the_plain_evaluator() {
    for_all(100, programs(expressions([INTEGER_FORMS, FLOAT_FORMS].concat())), |program| {
        prop_assert!(results(&FAST, &program) == results(&PLAIN, &program));
        Ok(())
    });
}

/// The buffer's length is the same for a whole dispatch, and each dispatch has another.
fn so_does_a_shader_whose_uniform_branches_are_taken() {
    const WORKGROUPS: u32 = 52;
    let uniform = (0..4).prop_map(|bit| format!("(arrayLength(&data) >> {bit})"));
    for_all(
        30,
        programs(prop_oneof![uniform, expressions(INTEGER_FORMS.into())].boxed()),
        |Program(text)| {
            let [fast, plain] = [Rasterizer::tuned()[0], Rasterizer::SCALAR].map(|rasterizer| {
                let bench = Bench::on(TestGpu::tuned(rasterizer, None));
                let pipeline = bench.pipeline(&bench.with_data(&text), None, &[]);
                let words = [96, 101, 110].map(|length| {
                    bench.dispatch(&pipeline, [WORKGROUPS, 1, 1], &Vec::from_iter(0..length), &[])
                });
                (words, bench.report().cost)
            });
            prop_assert!(fast == plain);
            Ok(())
        },
    );
}

fn results(bench: &Bench, Program(text): &Program) -> Vec<u32> {
    let seeds = Vec::from_iter(
        (1..=INVOCATIONS as u32 + 1).map(|index| index.wrapping_mul(2_654_435_761) >> (index % 28)),
    );
    let found = bench.run(text, &seeds, &[]);
    bench.gpu.iter().for_each(|gpu| gpu.report().assert_clean());
    found
}

/// A constant goes through `same`, or naga would refuse one that overflows.
fn expressions(forms: Vec<&'static str>) -> BoxedStrategy<String> {
    let leaves = prop_oneof![
        4 => select(VARIABLES).prop_map(|name| format!("({name})")),
        1 => (0..9u32).prop_map(|number| format!("same({number})")),
    ];
    let with = |(form, x, y): (&str, String, String)| form.replace('X', &x).replace('Y', &y);
    leaves
        .prop_recursive(2, 6, 2, move |inner| (select(forms.clone()), inner.clone(), inner).prop_map(with))
        .boxed()
}

/// `exits` are the statements that may leave it, and `call` is the one function that it may call.
fn block(
    value: &BoxedStrategy<String>,
    depth: u32,
    exits: &[&'static str],
    call: &'static str,
) -> BoxedStrategy<String> {
    let (value, condition) =
        (|| value.clone(), || value.clone().prop_map(|value| format!("({value} & 1) == 1")));
    let mut statements = vec![
        (select(VARIABLES), value()).prop_map(|(name, value)| format!("{name} = {value};")).boxed(),
        (value(), value()).prop_map(|(index, value)| format!("list[{index} % 4] += {value};")).boxed(),
        (select(VARIABLES), value())
            .prop_map(move |(name, value)| format!("{name} ^= {call}({value}, &c);"))
            .boxed(),
    ];
    if !exits.is_empty() {
        statements.push(
            (condition(), select(exits.to_vec()))
                .prop_map(|(when, exit)| format!("if {when} {{ {exit} }}"))
                .boxed(),
        );
    }
    if depth > 0 {
        let nested = |more: &[&'static str]| block(&value(), depth - 1, &[exits, more].concat(), call);
        let (n, [same, in_loop, in_switch]) =
            (format!("n{depth}"), [&[][..], &["break;", "continue;"], &["break;"]].map(nested));
        statements.extend([
            (condition(), same.clone(), same)
                .prop_map(|(when, yes, no)| format!("if {when} {{\n{yes}}} else {{\n{no}}}"))
                .boxed(),
            (value(), in_loop)
                .prop_map(move |(count, body)| {
                    format!("for (var {n} = {count} % 4; {n} > 0; {n}--) {{\n{body}}}")
                })
                .boxed(),
            (value(), in_switch.clone(), in_switch)
                .prop_map(|(which, some, rest)| {
                    format!("switch {which} % 4 {{ case 0, 2: {{\n{some}}} default: {{\n{rest}}} }}")
                })
                .boxed(),
        ]);
    }
    vec(proptest::strategy::Union::new(statements), 0..4)
        .prop_map(|all| all.into_iter().map(|one| one + "\n").collect())
        .boxed()
}

fn programs(value: BoxedStrategy<String>) -> impl Strategy<Value = Program> {
    let locals = "var list = array(a, b, c, 3u); var pair = vec2(b, c);";
    let (helper, stages) =
        (block(&value, 2, &["return a ^ list[2];"], "add"), vec(block(&value, 2, &[], "helper"), 1..4));
    (helper, stages, block(&value, 1, &["return;"], "helper")).prop_map(move |(helper, stages, last)| {
        let exchange = format!("board[lane] = a; workgroupBarrier(); b ^= board[(lane + 37) % {INVOCATIONS}]; workgroupBarrier();\n");
        let stages = stages.join(&exchange);
        Program(format!(
            "var<private> hoard: u32; var<workgroup> board: array<u32, {INVOCATIONS}>;
            fn same(x: u32) -> u32 {{ return x; }}
            fn add(x: u32, p: ptr<function, u32>) -> u32 {{ *p += x; return *p; }}
            fn helper(x: u32, p: ptr<function, u32>) -> u32 {{
                var a = x; var b = x >> 3; var c = 5u; {locals}
                {helper} return a + b + c;
            }}
            @compute @workgroup_size({INVOCATIONS}) fn main(@builtin(local_invocation_index) lane: u32) {{
                var a = data[lane]; var b = lane; var c = data[{INVOCATIONS}]; var d = 1u; let p = &d; {locals}
                for (var round = 0; round < 2; round++) {{\n{stages}}}
                data[lane] = a + 3 * b + 5 * c + 7 * d + 11 * hoard + 13 * pair.x + dot(vec4(list[0], list[1], list[2], list[3]), vec4(2, 17, 19, 23));
                {last} data[lane] += a + b + c;
            }}"
        ))
    })
}
