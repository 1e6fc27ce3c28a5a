//! Each numeric builtin and operator, held to literal values.
#![expect(clippy::approx_constant, reason = "the values are literal")]

use naga::{BinaryOperator, MathFunction};

use self::Case::{Floats, Glsl, Words};
use crate::support::{Bench, on_each, table};

/// An expression, and its components.
#[derive(Clone, Copy)]
enum Case {
    Floats(&'static str, &'static [f64]),
    /// Integers of either sign.
    Words(&'static str, &'static [i64]),
    /// A `mat2`, for what WGSL lacks.
    Glsl(&'static str, &'static [f64]),
}

/// `f`, `i` and `u` hide a value from every compiler, so that it is computed in each lane.
const OPAQUE: &str = "var<private> zero: u32;
fn u(x: u32) -> u32 { return x ^ zero; }
fn i(x: i32) -> i32 { return x ^ i32(zero); }
fn f(x: f32) -> f32 { return bitcast<f32>(u(bitcast<u32>(x))); }";

fn holds(bench: &Bench, case: Case) {
    let run = |expression: &str, count: usize| {
        let part = |index| if count == 1 { "result".into() } else { format!("result[{index}]") };
        let stores = String::from_iter(
            (0..count).map(|index| format!("data[{index}] = bitcast<u32>({});", part(index))),
        );
        let main = format!("fn main() {{ zero = data[0]; let result = {expression}; {stores} }}");
        bench.run(&format!("{OPAQUE}\n@compute @workgroup_size(1) {main}"), &vec![0; count], &[])
    };
    match case {
        Floats(expression, wanted) => {
            bench.assert_near(bytemuck::cast_slice(&run(expression, wanted.len())), wanted, 2e-3)
        }
        // A quirk, with a test that fails once it is gone.
        Words(expression, &[wanted])
            if expression.starts_with("pack4xI8Clamp") && bench.is(&["SwiftShader"]) =>
        {
            assert_ne!(run(expression, 1), [wanted as u32], "SwiftShader now clamps signed bytes right");
        }
        Words(expression, wanted) => {
            assert_eq!(
                run(expression, wanted.len()),
                Vec::from_iter(wanted.iter().map(|&word| word as u32)),
                "{expression}"
            );
        }
        Glsl(expression, wanted) => {
            let text = format!(
                "#version 450\nlayout(local_size_x = 1) in; layout(binding = 0) buffer Data {{ vec4 data; }};
                void main() {{ float one = data.x + 1; mat2 m = {expression}; data = vec4(m[0], m[1]); }}"
            );
            let source = wgpu::ShaderSource::Glsl {
                shader: text.into(),
                stage: wgpu::naga::ShaderStage::Compute,
                defines: &[],
            };
            let words =
                bench.dispatch(&bench.pipeline(&bench.module(source), None, &[]), [1; 3], &[0; 4], &[]);
            bench.assert_near(bytemuck::cast_slice(&words), wanted, 1e-5);
        }
    }
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let named = |(name, cases): (String, &'static [Case])| {
        on_each(&format!("builtins::{name}"), wgpu::Features::empty(), move |bench| {
            cases.iter().for_each(|&case| holds(bench, case))
        })
    };
    let functions = functions().into_iter().map(|(function, cases)| (format!("{function:?}"), cases));
    let operators =
        operators().into_iter().map(|(operator, cases)| (format!("operator::{operator:?}"), cases));
    functions.chain(operators).chain([("others".into(), OTHERS)]).flat_map(named).collect()
}

#[rustfmt::skip]
fn functions() -> Vec<(MathFunction, &'static [Case])> {
    table![MathFunction:
        Abs => &[Floats("abs(f(-1.5))", &[1.5]), Words("abs(vec2(i(-3), i(-2147483648)))", &[3, -2147483648]), Words("abs(u(4294967295))", &[-1])][..],
        Min => &[Floats("min(f(2), -1)", &[-1.0]), Words("min(i(2), -1)", &[-1]), Words("min(u(2), 4294967295)", &[2])],
        Max => &[Floats("max(f(2), -1)", &[2.0]), Words("max(i(2), -1)", &[2]), Words("max(u(2), 4294967295)", &[-1])],
        Clamp => &[Floats("clamp(vec3(f(-2), 1.5, 9), vec3f(1), vec3f(2))", &[1.0, 1.5, 2.0]), Words("clamp(i(-9), -3, 4)", &[-3])],
        Saturate => &[Floats("saturate(vec3(f(-2), 0.25, 9))", &[0.0, 0.25, 1.0])],
        Cos => &[Floats("cos(f(2))", &[-0.416146837])],
        Cosh => &[Floats("cosh(f(1))", &[1.543080635])],
        Sin => &[Floats("sin(f(2))", &[0.909297427])],
        Sinh => &[Floats("sinh(f(1))", &[1.175201194])],
        Tan => &[Floats("tan(f(1))", &[1.557407725])],
        Tanh => &[Floats("tanh(f(1))", &[0.761594156])],
        Acos => &[Floats("acos(f(0.5))", &[1.047197551])],
        Asin => &[Floats("asin(f(0.5))", &[0.523598776])],
        Atan => &[Floats("atan(f(2))", &[1.107148718])],
        Atan2 => &[Floats("atan2(f(1), f(-2))", &[2.677945045])],
        Asinh => &[Floats("asinh(f(1))", &[0.881373587])],
        Acosh => &[Floats("acosh(f(2))", &[1.316957897])],
        Atanh => &[Floats("atanh(f(0.5))", &[0.549306144])],
        Radians => &[Floats("radians(f(90))", &[1.570796327])],
        Degrees => &[Floats("degrees(f(1))", &[57.29577951])],
        Ceil => &[Floats("ceil(vec2(f(-1.5), 1.25))", &[-1.0, 2.0])],
        Floor => &[Floats("floor(vec2(f(-1.5), 1.75))", &[-2.0, 1.0])],
        Round => &[Floats("round(vec3(f(2.5), f(3.5), f(-0.75)))", &[2.0, 4.0, -1.0])],
        Fract => &[Floats("fract(f(-1.25))", &[0.75])],
        Trunc => &[Floats("trunc(vec2(f(-1.75), 1.75))", &[-1.0, 1.0])],
        Modf => &[Floats("vec2(modf(f(-1.25)).fract, modf(vec2(f(0), 2.5)).whole.y)", &[-0.25, 2.0])],
        Frexp => &[Floats("frexp(f(-12)).fract", &[-0.75]), Words("frexp(vec2(f(12), f(0.125))).exp", &[4, -2])],
        Ldexp => &[Floats("ldexp(f(0.75), i(4))", &[12.0])],
        Exp => &[Floats("exp(f(2))", &[7.389056099])],
        Exp2 => &[Floats("exp2(f(2.5))", &[5.656854249])],
        Log => &[Floats("log(f(5))", &[1.609437912])],
        Log2 => &[Floats("log2(f(5))", &[2.321928095])],
        Pow => &[Floats("pow(f(9), f(1.5))", &[27.0])],
        Dot => &[Floats("dot(vec3(f(1), 2, 3), vec3(4, -5, 6))", &[12.0]), Words("dot(vec2(i(1), -2), vec2(3, 4))", &[-5])],
        Dot4I8Packed => &[Words("dot4I8Packed(u(0x01ff0280), 0x02030401)", &[-121])],
        Dot4U8Packed => &[Words("dot4U8Packed(u(0x01ff0280), 0x02030401)", &[903])],
        Outer => &[Glsl("outerProduct(vec2(one, 2), vec2(3, 4))", &[3.0, 6.0, 4.0, 8.0])],
        Cross => &[Floats("cross(vec3(f(1), 2, 3), vec3(4, 5, 7))", &[-1.0, 5.0, -3.0])],
        Distance => &[Floats("vec2(distance(vec2(f(1), 1), vec2(4, 5)), distance(f(1), 3))", &[5.0, 2.0])],
        Length => &[Floats("vec2(length(vec3(f(2), 3, 6)), length(f(-2)))", &[7.0, 2.0])],
        Normalize => &[Floats("normalize(vec2(f(3), -4))", &[0.6, -0.8])],
        FaceForward => &[Floats("faceForward(vec2(f(1), 2), vec2(1, 0), vec2(1, 1))", &[-1.0, -2.0])],
        Reflect => &[Floats("reflect(vec2(f(1), -2), vec2(0, 1))", &[1.0, 2.0])],
        Refract => &[Floats("vec4(refract(vec2(f(0.8), -0.6), vec2(0, 1), 0.75), refract(vec2(f(0.8), -0.6), vec2(0, 1), 2))", &[0.6, -0.8, 0.0, 0.0])],
        Sign => &[Floats("sign(vec3(f(-2), f(0), 3))", &[-1.0, 0.0, 1.0]), Words("sign(i(-7))", &[-1])],
        Fma => &[Floats("fma(f(2), 3, 4)", &[10.0])],
        Mix => &[Floats("mix(vec2(f(2), 4), vec2(6, 0), 0.25)", &[3.0, 3.0])],
        Step => &[Floats("step(vec3(f(1)), vec3(0.5, 1, 2))", &[0.0, 1.0, 1.0])],
        SmoothStep => &[Floats("smoothstep(vec3f(1), vec3f(5), vec3(f(2), 0, 9))", &[0.15625, 0.0, 1.0])],
        Sqrt => &[Floats("sqrt(f(6.25))", &[2.5])],
        InverseSqrt => &[Floats("inverseSqrt(f(6.25))", &[0.4])],
        Inverse => &[Glsl("inverse(mat2(one, 2, 3, 4))", &[-2.0, 1.0, 1.5, -0.5])],
        Transpose => &[Floats("transpose(mat2x3(f(1), 2, 3, 4, 5, 6))[2]", &[3.0, 6.0])],
        Determinant => &[Floats("vec2(determinant(mat3x3(f(2), 0, 1, 1, 3, 2, 1, 1, 4)), determinant(mat4x4(f(1), 0, 2, 0, 0, 3, 0, 1, 4, 0, 5, 0, 0, 2, 0, 6)))", &[18.0, -48.0])],
        QuantizeToF16 => &[Floats("quantizeToF16(f(2048.5))", &[2048.0])],
        CountTrailingZeros => &[Words("countTrailingZeros(vec2(u(40), u(0)))", &[3, 32])],
        CountLeadingZeros => &[Words("countLeadingZeros(vec3(i(40), i(0), i(-1)))", &[26, 32, 0])],
        CountOneBits => &[Words("countOneBits(u(0xf0f1))", &[9])],
        ReverseBits => &[Words("reverseBits(u(6))", &[0x6000_0000])],
        ExtractBits => &[Words("extractBits(u(0xabcd), 4, 8)", &[0xbc]), Words("vec2(extractBits(i(0xabcd), 4, 8), extractBits(i(-1), 4, u(0)))", &[-0x44, 0])],
        InsertBits => &[Words("vec2(insertBits(u(0xabcd), 0x712, 4, 8), insertBits(u(1), 0xff, 28, u(9)))", &[0xa12d, 0xf000_0001])],
        FirstTrailingBit => &[Words("firstTrailingBit(vec2(u(40), u(0)))", &[3, -1])],
        FirstLeadingBit => &[Words("firstLeadingBit(vec3(i(40), i(-40), i(-1)))", &[5, 5, -1]), Words("firstLeadingBit(u(0x80000000))", &[31])],
        Pack4x8snorm => &[Words("pack4x8snorm(vec4(f(1), -1, 0.25, -9))", &[0x8120_817f])],
        Pack4x8unorm => &[Words("pack4x8unorm(vec4(f(1), 0.2, -1, 9))", &[0xff00_33ff])],
        Pack2x16snorm => &[Words("pack2x16snorm(vec2(f(-1), 0.25))", &[0x2000_8001])],
        Pack2x16unorm => &[Words("pack2x16unorm(vec2(f(1), 0.2))", &[0x3333_ffff])],
        Pack2x16float => &[Words("pack2x16float(vec2(f(1), -2.5))", &[0xc100_3c00])],
        Pack4xI8 => &[Words("pack4xI8(vec4(i(1), -1, 300, 4))", &[0x042c_ff01])],
        Pack4xU8 => &[Words("pack4xU8(vec4(u(1), 255, 300, 4))", &[0x042c_ff01])],
        Pack4xI8Clamp => &[Words("pack4xI8Clamp(vec4(i(1), -300, 300, 4))", &[0x047f_8001])],
        Pack4xU8Clamp => &[Words("pack4xU8Clamp(vec4(u(1), 2, 300, 4))", &[0x04ff_0201])],
        Unpack4x8snorm => &[Floats("unpack4x8snorm(u(0x0080817f))", &[1.0, -1.0, -1.0, 0.0])],
        Unpack4x8unorm => &[Floats("unpack4x8unorm(u(0x0066ff33))", &[0.2, 1.0, 0.4, 0.0])],
        Unpack2x16snorm => &[Floats("unpack2x16snorm(u(0x80007fff))", &[1.0, -1.0])],
        Unpack2x16unorm => &[Floats("unpack2x16unorm(u(0x3333ffff))", &[1.0, 0.2])],
        Unpack2x16float => &[Floats("unpack2x16float(u(0xc1003c00))", &[1.0, -2.5])],
        Unpack4xI8 => &[Words("unpack4xI8(u(0x0480ff01))", &[1, -1, -128, 4])],
        Unpack4xU8 => &[Words("unpack4xU8(u(0x0480ff01))", &[1, 255, 128, 4])],
    ].into()
}

#[rustfmt::skip]
fn operators() -> Vec<(BinaryOperator, &'static [Case])> {
    table![BinaryOperator:
        Add => &[Floats("(mat2x2(f(1), 2, 3, 4) + mat2x2f(1, 1, 2, 2))[1] + 0.5", &[5.5, 6.5]), Words("i(2147483647) + 1", &[-2147483648])][..],
        Subtract => &[Floats("1 - vec2(f(3), 0.5)", &[-2.0, 0.5]), Words("u(1) - 2", &[-1])],
        Multiply => &[
            Floats("mat2x3(f(1), 2, 3, 4, 5, 6) * vec2(1, 10)", &[41.0, 52.0, 63.0]),
            Floats("vec3(1, 10, 100) * mat2x3(f(1), 2, 3, 4, 5, 6)", &[321.0, 654.0]),
            Floats("(mat2x3(f(1), 2, 3, 4, 5, 6) * mat3x2f(1, 0, 0, 1, 2, 3) * 2)[2]", &[28.0, 38.0, 48.0]),
            Words("u(65537) * 65537", &[131073]),
        ],
        Divide => &[Floats("f(1) / 8", &[0.125]), Words("vec3(i(-7), 5, -2147483648) / vec3(2, i(0), i(-1))", &[-3, 5, -2147483648]), Words("u(7) / u(0)", &[7])],
        Modulo => &[Floats("f(-7.5) % 2", &[-1.5]), Words("vec2(i(-7), 5) % vec2(2, i(0))", &[-1, 0]), Words("u(4294967295) % 10", &[5])],
        Equal => &[Words("vec2(u32(f(0) == f(-0.0)), u32(i(1) == 2))", &[1, 0])],
        NotEqual => &[Words("vec2(u32(f(0) != f(-0.0)), u32(i(1) != 2))", &[0, 1])],
        Less => &[Words("vec3(u32(f(1) < 1), u32(i(-1) < 1), u32(u(4294967295) < 1))", &[0, 1, 0])],
        LessEqual => &[Words("vec3(u32(f(1) <= 1), u32(i(-1) <= 1), u32(u(4294967295) <= 1))", &[1, 1, 0])],
        Greater => &[Words("vec3(u32(f(1) > 1), u32(i(-1) > 1), u32(u(4294967295) > 1))", &[0, 0, 1])],
        GreaterEqual => &[Words("vec3(u32(f(1) >= 1), u32(i(-1) >= 1), u32(u(4294967295) >= 1))", &[1, 0, 1])],
        And => &[Words("u(12) & 10", &[8])],
        ExclusiveOr => &[Words("u(12) ^ 10", &[6])],
        InclusiveOr => &[Words("u(12) | 10", &[14])],
        LogicalAnd => &[Words("vec2(u32(u(1) == 1 && u(2) == 2), u32(u(1) == 1 && u(2) == 3))", &[1, 0])],
        LogicalOr => &[Words("vec2(u32(u(1) == 0 || u(2) == 2), u32(u(1) == 0 || u(2) == 3))", &[1, 0])],
        ShiftLeft => &[Words("u(3) << 31", &[0x8000_0000])],
        ShiftRight => &[Words("i(-8) >> 1", &[-4]), Words("u(0x80000000) >> 31", &[1])],
    ].into()
}

/// Unary operators, conversions and logic.
const OTHERS: &[Case] = &[
    Words("vec3(-i(3), ~i(3), i32(!(u(1) == 1)))", &[-3, -4, 0]),
    Words("vec3i(vec3(f(-1.75), f(1.75), f(3e9)))", &[-1, 1, 2147483520]),
    Words("vec2u(vec2(f(-1), f(5e9)))", &[0, 4294967040]),
    Floats(
        "vec4(f32(i(-3)), f32(u(4294967295)), f32(bool(f(0.5))), -f(2))",
        &[-3.0, 4294967296.0, 1.0, -2.0],
    ),
    Words("vec2(u32(all(vec2(u(1), 2) == vec2u(1))), u32(any(vec2(u(1), 2) == vec2u(1))))", &[0, 1]),
    Words("select(vec2(1, 2), vec2(3, 4), vec2(u(1), 0) == vec2u(1)).yxy", &[2, 3, 2]),
];
