//! Each operation holds its exact result, for operands of any sign and size.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::number::Tightest;

fn any_end() -> impl Strategy<Value = f32> {
    let special = [
        0.0,
        -0.0,
        1.0,
        -1.0,
        f32::MIN_POSITIVE,
        1e-45,
        f32::MAX,
        f32::MIN,
        f32::INFINITY,
        f32::NEG_INFINITY,
    ];
    prop_oneof![prop::sample::select(special.to_vec()), -4.0f32..4.0, any::<u32>().prop_map(f32::from_bits)]
        .prop_filter("an end is never NaN", |end| !end.is_nan())
}

/// Two ends, and a member: either end, a number between them, or NaN if they are the whole line.
fn operand() -> impl Strategy<Value = ([f32; 2], f64)> {
    ([any_end(), any_end(), any_end()], 0..4usize).prop_map(|(mut three, choice)| {
        three.sort_by(f32::total_cmp);
        let ends = [three[0], three[2]];
        let is_whole = ends == [f32::NEG_INFINITY, f32::INFINITY];
        (ends, three.get(choice).copied().unwrap_or(if is_whole { f32::NAN } else { three[1] }).into())
    })
}

/// The exact result is `value` plus `rest`, which is too small to show in `value`.
fn holds<R>(interval: Interval<f32, R>, value: f64, rest: f64) -> bool {
    let [low, high] = [interval.low, interval.high].map(f64::from);
    if value.is_nan() {
        return low == f64::NEG_INFINITY && high == f64::INFINITY;
    }
    let rest = if rest.is_nan() { 0.0 } else { rest };
    (low < value || (low == value && rest >= 0.0)) && (value < high || (value == high && rest <= 0.0))
}

/// What `f64` loses of a sum. It loses nothing of a product of two `f32`, and never rounds a quotient or a root to one.
fn rest_of_sum(a: f64, b: f64) -> f64 {
    if a.abs() >= b.abs() { b - (a + b - a) } else { a - (a + b - b) }
}

fn check<R: Rounding<f32>>((a, x): ([f32; 2], f64), (b, y): ([f32; 2], f64)) -> Result<(), TestCaseError> {
    let [a, b] = [a, b].map(|[low, high]| Interval::<f32, R>::new(low, high));
    prop_assert!(holds(a + b, x + y, rest_of_sum(x, y)), "sum");
    prop_assert!(holds(a - b, x - y, rest_of_sum(x, -y)), "difference");
    prop_assert!(holds(a * b, x * y, 0.0), "product");
    prop_assert!(holds(a / b, x / y, 0.0), "quotient");
    prop_assert!(holds(a.sqrt(), x.sqrt(), 0.0), "root");
    prop_assert!(holds(a.max(b), x.max(y), 0.0) && holds(a.min(b), x.min(y), 0.0), "extremes");
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 50_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn both_roundings_hold_the_exact_result(a in operand(), b in operand()) {
        check::<AsDevices>(a, b)?;
        check::<Tightest>(a, b)?;
    }

    #[test]
    fn the_tightest_rounding_moves_an_end_by_at_most_one_step(a in -9.0f32..9.0, b in 0.1f32..9.0) {
        let [a, b] = [a, b].map(Interval::<f32, Tightest>::exact);
        for result in [a + b, a - b, a * b, a / b, b.sqrt()] {
            prop_assert!(result.high <= result.low.next_up());
        }
        prop_assert_eq!(a * Interval::exact(0.5), Interval::exact(a.low / 2.0));
    }

    #[test]
    fn a_weighted_sum_holds_the_exact_one(terms in [operand(), operand(), operand()], weights in [-4.0f32..4.0, -4.0f32..4.0, -4.0f32..4.0]) {
        let sum = Signed::weighted_sum(terms.map(|([low, high], _)| Interval::<f32>::new(low, high)), weights);
        prop_assert!(holds(sum, (0..3).map(|i| terms[i].1 * f64::from(weights[i])).sum(), 0.0));
    }

    #[test]
    fn the_fast_form_holds_the_exact_result(operands in [operand(), operand(), operand()]) {
        let [a, b, c] = operands.map(|([low, high], _)| Interval::<f32>::new(low, high).abs());
        let [x, y, z] = operands.map(|(_, member)| member.abs());
        if [x, y, z].iter().all(|member| member.is_finite()) {
            prop_assert!(holds(*(a + b), x + y, rest_of_sum(x, y)), "sum");
            prop_assert!(holds(*(a * b), x * y, 0.0), "product");
            prop_assert!(y == 0.0 || holds(*(a / b), x / y, 0.0), "quotient");
            prop_assert!(holds(*Number::sqrt(a), x.sqrt(), 0.0), "root");
            prop_assert!(holds(*a.add_product(b, c), x + y * z, 0.0), "sum with a product");
            prop_assert!(x > 1.0 || holds(*a.complement(), 1.0 - x, rest_of_sum(1.0, -x)), "complement");
        }
    }
}
