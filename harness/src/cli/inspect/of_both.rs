//! Picks the answer to a question about two captures.

use serde::Serialize;
use serde_json::json;
use viewproof::Error;
use viewproof::inspect::{Comparison, PixelValues};

use super::{Answer, Arguments, PixelAnswers, text, text_of_both};

#[derive(Serialize)]
struct Texels {
    texel: [u32; 2],
    old: PixelValues,
    new: PixelValues,
}

fn pixel_answer(arguments: &Arguments, comparison: &Comparison, pixel: [u32; 2]) -> Result<Answer, Error> {
    let mut passes = arguments.passes_of_the_pixel(&comparison.new)?;
    if arguments.pass.is_none() {
        passes.retain(|&pass| {
            comparison.pairs().iter().any(|pair| pair.new == Some(pass) && pair.has_other_output)
        });
    }
    let passes = passes.into_iter().map(|pass| comparison.pixel(pass, pixel, arguments.fragment));
    let answers = PixelAnswers { pixel, passes: passes.collect::<Result<_, _>>()? };
    Ok(Answer::new(&answers, |answers| match &answers.passes[..] {
        [] => "no paired pass of the picture's size has other results".into(),
        passes => passes.iter().map(text_of_both::pixel).collect(),
    }))
}

pub fn answer(arguments: &Arguments, comparison: &Comparison) -> Result<Answer, Error> {
    if let Some((pass, surface)) = arguments.surface(&comparison.new)? {
        let texel = arguments.pixel.filter(|_| arguments.call.is_none());
        let texel = texel.ok_or_else(|| {
            Error::Input("of two captures, --texture needs --pixel, and takes no --call".into())
        })?;
        let [old, new] = comparison.texel(pass, surface, texel)?;
        let words =
            format!("old: {}new: {}", text::texel_values(texel, &old), text::texel_values(texel, &new));
        return Ok(Answer::new(&Texels { texel, old, new }, |_| words));
    }
    if let Some(pixel) = arguments.pixel {
        return pixel_answer(arguments, comparison, pixel);
    }
    let Some(pass) = arguments.pass(&comparison.new)? else {
        let opening = comparison.opening()?;
        let json = json!({ "cause": comparison.cause(), "pairs": comparison.pairs(), "opening": opening });
        return Ok(Answer::new(&json, |_| text_of_both::pairs(comparison, opening)));
    };
    Ok(match (arguments.invocation(), arguments.call, &arguments.buffer) {
        (Some(invocation), ..) => {
            Answer::new(&comparison.invocation(pass, invocation)?, text_of_both::side_by_side)
        }
        (None, Some(call), Some(part)) => {
            Answer::new(&comparison.buffer(pass, call, part)?, text_of_both::buffer)
        }
        (None, Some(call), None) => {
            let changes = comparison.call(pass, call)?;
            Answer::new(&json!({ "changes": changes }), |_| text_of_both::changes(&changes))
        }
        (None, None, _) => Answer::new(&*comparison.pass(pass)?, text_of_both::pass),
    })
}
