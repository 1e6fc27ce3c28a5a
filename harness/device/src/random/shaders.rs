//! Random WGSL over floats. Most of it stays in each function's domain, so that most results have a bound.

use fastrand::Rng;
use wgpu::{TextureFormat, TextureViewDimension as Dimension};

use super::states::PassShape;
use super::textures::Input;
use super::{between, one_in, pick};

/// Each `$` is another expression.
const FORMS: &[&str] = &[
    "($ + $)",
    "($ - $)",
    "($ * $)",
    "($ * $ + $)",
    "($ + $ + $)",
    "($ / (abs($) + 0.25))",
    "($ / $)",
    "($ % 0.375)",
    "min($, $)",
    "max($, $)",
    "clamp($, 0.125, 0.875)",
    "saturate($)",
    "mix($, $, saturate($))",
    "smoothstep(0.125, 0.875, $)",
    "step($, $)",
    "abs($)",
    "sign($)",
    "floor($ * 3.0)",
    "ceil($)",
    "round($ * 2.0)",
    "trunc($ * 2.0)",
    "fract($)",
    "sqrt(abs($))",
    "sqrt($)",
    "inverseSqrt(abs($) + 0.5)",
    "exp(-abs($))",
    "exp2(min($, 2.0))",
    "log(abs($) + 0.5)",
    "log2(abs($) + 0.125)",
    "pow(abs($), 2.2)",
    "pow(saturate($), 5.0)",
    "pow(abs($) + 0.5, $)",
    "sin($ * 3.0)",
    "cos($ * 9.0)",
    "tan(saturate($))",
    "atan($)",
    "atan2($, $)",
    "asin(saturate($))",
    "acos(clamp($, -1.0, 1.0))",
    "tanh($)",
    "sinh(saturate($))",
    "fma($, $, $)",
    "length(vec2f($, $))",
    "dot(normalize(vec3f($, $, 0.5)), vec3f(0.6, 0.0, 0.8))",
    "distance(vec2f($, 0.5), vec2f(0.25, $))",
    "reflect(vec2f($, $), vec2f(0.6, 0.8)).x",
    "cross(vec3f($, 1.0, $), vec3f(0.5, $, 2.0)).y",
    "(mat2x2f($, 0.5, $, 1.0) * vec2f($, 0.25)).x",
    "determinant(mat2x2f($, 0.5, 0.25, $))",
    "select($, $, $ < $)",
    "f32(i32($ * 4.0))",
    "(f32(u32(abs($) * 8.0) % 3u) * 0.5)",
    "numbers[0][u32(abs($) * 4.0) % 4u]",
    "unpack4x8unorm(pack4x8unorm(vec4f($))).x",
];
const DERIVATIVES: &[&str] = &["dpdx", "dpdy", "fwidth", "dpdxFine", "dpdyCoarse"];
const VARIABLES: &[&str] = &["a", "b", "c", "d"];

pub(super) struct Writer<'a> {
    dice: &'a mut Rng,
    inputs: &'a [Input],
    /// Whether quads are whole here, so that derivatives are defined.
    has_quads: bool,
}

impl<'a> Writer<'a> {
    pub fn new(dice: &'a mut Rng, inputs: &'a [Input]) -> Self {
        Self { dice, inputs, has_quads: false }
    }

    fn number(&mut self, least: f32, most: f32) -> String {
        format!("{:.3}", between(self.dice, least, most))
    }

    /// No operand is a bare constant, or naga would refuse one that is outside a domain.
    fn expression(&mut self, depth: u32) -> String {
        match self.dice.u32(..8) {
            0 if depth == 0 => {
                format!("numbers[{}].{}", self.dice.u32(..2), pick(self.dice, &["x", "y", "z", "w"]))
            }
            1 if depth == 0 => format!("({} * {})", pick(self.dice, VARIABLES), self.number(0.1, 2.0)),
            _ if depth == 0 => pick(self.dice, VARIABLES).into(),
            0 if self.has_quads => {
                format!("(4.0 * {}({}))", pick(self.dice, DERIVATIVES), self.expression(depth - 1))
            }
            _ => {
                let (first, rest) = pick(self.dice, FORMS).split_once('$').unwrap_or_default();
                rest.split('$').fold(first.into(), |text, part| {
                    let depth = self.dice.u32(..depth);
                    text + &self.expression(depth) + part
                })
            }
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let variable = pick(self.dice, VARIABLES);
        let had_quads = self.has_quads;
        let nested = |this: &mut Self| {
            this.has_quads = false;
            let text = this.statement(depth - 1);
            this.has_quads = had_quads;
            text
        };
        match self.dice.u32(..8) {
            0 if depth > 0 => format!(
                "if {} < {} {{ {} }} else {{ {} }}",
                self.expression(1),
                self.expression(0),
                nested(self),
                nested(self)
            ),
            1 if depth > 0 => {
                let turns = self.dice.u32(2..6);
                let limit = self.number(0.2, 1.5);
                let body = nested(self);
                format!(
                    "for (var turn = 0; turn < {turns}; turn++) {{ {body} if {variable} > {limit} {{ break; }} }}"
                )
            }
            _ => format!("{variable} = {};", self.expression(2)),
        }
    }

    fn statements(&mut self) -> String {
        (0..self.dice.usize(..4)).map(|_| self.statement(2) + "\n").collect()
    }

    /// Four channels, about `uv`.
    fn lookup(&mut self) -> String {
        let index = self.dice.usize(..self.inputs.len());
        let input = &self.inputs[index];
        let both = format!("picture{index}, filter{index}");
        if input.is_depth {
            return format!("vec4f(textureSampleCompareLevel({both}, uv, c))");
        }
        let (place, [across, down]) = match input.dimension {
            Dimension::D2Array => {
                (format!("uv, {}", self.dice.u32(..3)), ["vec2f(0.05, 0.01)", "vec2f(-0.02, 0.08)"])
            }
            Dimension::Cube => (
                "vec3f(uv * 2.0 - 1.0, 0.7).zxy".into(),
                ["vec3f(0.05, 0.01, 0.1)", "vec3f(0.0, 0.08, 0.02)"],
            ),
            Dimension::D3 => {
                ("vec3f(uv, uv.x * 0.5)".into(), ["vec3f(0.05, 0.01, 0.1)", "vec3f(0.0, 0.08, 0.02)"])
            }
            _ => ("uv".into(), ["vec2f(0.05, 0.01)", "vec2f(-0.02, 0.08)"]),
        };
        match self.dice.u32(..8) {
            0 => format!("textureSampleGrad({both}, {place}, {across}, {down})"),
            1 if input.dimension == Dimension::D2 => format!("textureGather(0, {both}, uv)"),
            2 if self.has_quads => format!("textureSampleBias({both}, {place}, {})", self.number(-1.0, 2.0)),
            3.. if self.has_quads => format!("textureSample({both}, {place})"),
            _ => format!(
                "textureSampleLevel({both}, {place}, {})",
                pick(self.dice, &["0.0", "1.0", "0.3", "1.75"])
            ),
        }
    }

    fn declarations(&self) -> String {
        let inputs = (0..).zip(self.inputs).map(|(index, input)| input.declaration(index));
        "@group(0) @binding(0) var<uniform> numbers: array<vec4f, 2>;\n".to_string()
            + &String::from_iter(inputs)
    }

    /// From the variables that `start` gives.
    fn shading(&mut self, start: &str) -> String {
        let lookup = self.lookup();
        let texel = pick(
            self.dice,
            &[
                "",
                "a = texel.r; b = texel.g;",
                "a *= texel.r; b *= texel.g; c = texel.b; d = texel.a;",
                "a = texel.r; b = texel.g; c = texel.b;",
            ],
        );
        let lookup = if texel.is_empty() { String::new() } else { format!("let texel = {lookup}; {texel}") };
        format!(
            "let start = {start}; var a = start.x; var b = start.y; var c = start.z; var d = start.w;\n{lookup}\n{}",
            self.statements()
        )
    }

    pub fn render(&mut self, shape: &PassShape) -> String {
        let interpolation = pick(
            self.dice,
            &[
                "perspective",
                "perspective",
                "perspective",
                "flat, either",
                "perspective, centroid",
                "perspective, sample",
            ],
        );
        let moved = pick(
            self.dice,
            &[
                "position.xy",
                "position.xy + f32(instance) * 0.25 * position.w",
                "mat2x2f(numbers[0].xy, numbers[0].zw) * position.xy",
            ],
        );
        let is_integer = shape.color == TextureFormat::Rgba8Uint;
        let writes_depth = shape.depth.is_some() && one_in(self.dice, 8);
        self.has_quads = true;
        let start = pick(
            self.dice,
            &[
                "in.color",
                "in.color",
                "vec4f(uv, in.color.ba)",
                "vec4f(in.at.xy / 40.0, in.at.zw)",
                "in.color * f32(is_front)",
            ],
        );
        let shading = self.shading(start);
        let discard = if one_in(self.dice, 6) { "if a < 0.3 { discard; }" } else { "" };
        let (ty, color) =
            if is_integer { ("vec4u", "vec4u(saturate(color) * 40.0)") } else { ("vec4f", "color") };
        let (depth_member, depth) =
            if writes_depth { (", @builtin(frag_depth) depth: f32", ", saturate(c)") } else { ("", "") };
        format!(
            "{}struct Varyings {{ @builtin(position) at: vec4f, @location(0) uv: vec2f, @location(1) @interpolate({interpolation}) color: vec4f }}
struct Fragment {{ @location(0) color: {ty}{depth_member} }}
@vertex fn vertex(@location(0) position: vec4f, @location(1) uv: vec2f, @location(2) color: vec4f, @builtin(instance_index) instance: u32) -> Varyings {{
    return Varyings(vec4f({moved}, position.zw), uv + 0.25 * numbers[1].xy, color);
}}
@fragment fn fragment(in: Varyings, @builtin(front_facing) is_front: bool) -> Fragment {{
let uv = in.uv; {shading}{discard}
let color = vec4f(a, b, c, d);
return Fragment({color}{depth});
}}",
            self.declarations()
        )
    }

    pub fn compute(&mut self, format: &str) -> String {
        let shading = self.shading("vec4f(uv, numbers[1].zw)");
        let later = self.statements();
        let atomic = pick(self.dice, &["atomicAdd", "atomicMax", "atomicOr"]);
        format!(
            "{}@group(0) @binding(20) var image: texture_storage_2d<{format}, write>;
@group(0) @binding(21) var<storage, read_write> values: array<f32>;
@group(0) @binding(22) var<storage, read_write> counts: array<atomic<u32>, 16>;
var<workgroup> board: array<f32, 64>;
@compute @workgroup_size(8, 8) fn compute(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32, @builtin(num_workgroups) groups: vec3u) {{
let uv = (vec2f(id.xy) + 0.5) / 32.0; {shading}
board[lane] = a; workgroupBarrier(); b = 0.5 * (b + board[(lane + 9) % 64]);
{later}
values[id.y * 8 * groups.x + id.x] = c;
{atomic}(&counts[lane % 16], id.x + u32(id.y > 8));
if all(id.xy < textureDimensions(image)) {{ textureStore(image, id.xy, vec4f(a, b, c, d)); }}
}}",
            self.declarations()
        )
    }
}
