//! Picks the answer to a question about one capture.

use std::path::Path;

use serde::Serialize;
use serde_json::json;
use viewproof::inspect::{
    BufferView, Inspector, Invocation, Invoked, Moment, PixelHistory, PixelValues, Surface, Writer,
};
use viewproof::{Error, files};

use super::{Answer, Arguments, PixelAnswers, text};

/// One pass's part in a pixel.
#[derive(Serialize)]
pub struct PixelAnswer {
    #[serde(flatten)]
    pub history: PixelHistory,
    /// The fragment that `shader` is of.
    pub fragment: Option<usize>,
    pub shader: Option<Invoked>,
}

#[derive(Serialize)]
pub struct TexelAnswer {
    pub texel: [u32; 2],
    #[serde(flatten)]
    pub values: PixelValues,
    pub writer: Writer,
}

#[derive(Serialize)]
pub struct BufferAnswer {
    #[serde(flatten)]
    pub view: BufferView,
    /// Of the first word that was asked for, once the call has run.
    pub writer: Writer,
}

fn invoked(inspector: &Inspector, pass: usize, invocation: Invocation) -> Result<Invoked, Error> {
    let mut invoked = inspector.invocation(pass, invocation)?;
    inspector.add_writers(pass, &mut invoked)?;
    Ok(invoked)
}

fn pixel_answer(
    inspector: &Inspector,
    pass: usize,
    pixel: [u32; 2],
    chosen: Option<usize>,
) -> Result<PixelAnswer, Error> {
    let history = inspector.history(pass, pixel)?;
    if inspector.pass(pass)?.attachments.is_empty() {
        return Err(Error::Input(format!(
            "pass {pass} writes no texture: ask for its --buffer or --invocation"
        )));
    }
    let fragment = chosen.or(history.last_shaded());
    let shader =
        fragment.map(|index| invoked(inspector, pass, Invocation::Fragment { pixel, index })).transpose()?;
    Ok(PixelAnswer { history, fragment, shader })
}

fn texture_answer(
    arguments: &Arguments,
    inspector: &Inspector,
    pass: usize,
    surface: Surface,
    out: &Path,
) -> Result<Answer, Error> {
    let call = arguments.call;
    let Some(texel) = arguments.pixel else {
        let (picture, legend) = inspector.picture(pass, call, surface)?;
        let path = out.join("texture.png");
        files::write(&path, &files::png(&picture)?)?;
        let json = json!({ "surface": surface, "picture": path.display().to_string(), "legend": legend });
        return Ok(Answer::new(&json, |_| {
            format!("wrote {}, of {}: {legend}", path.display(), picture.size())
        }));
    };
    let values = inspector.texel(pass, call, surface, texel)?;
    let writer =
        inspector.writer_of_texel(Moment { pass, calls: call.map(|call| call + 1) }, surface, texel)?;
    Ok(Answer::new(&TexelAnswer { texel, values, writer }, text::texel))
}

pub fn answer(arguments: &Arguments, inspector: &Inspector, out: &Path) -> Result<Answer, Error> {
    if arguments.textures {
        return Ok(Answer::new(&json!({ "textures": inspector.textures() }), |_| {
            text::textures(inspector.textures())
        }));
    }
    if let Some((pass, surface)) = arguments.surface(inspector)? {
        return texture_answer(arguments, inspector, pass, surface, out);
    }
    if let Some(pixel) = arguments.pixel {
        let passes = arguments.passes_of_the_pixel(inspector)?.into_iter();
        let passes = passes.map(|pass| pixel_answer(inspector, pass, pixel, arguments.fragment));
        let answers = PixelAnswers { pixel, passes: passes.collect::<Result<_, _>>()? };
        return Ok(Answer::new(&answers, |answers| answers.passes.iter().map(text::pixel).collect()));
    }
    let Some(pass) = arguments.pass(inspector)? else {
        let opening = inspector.opening()?;
        let json = json!({ "note": inspector.note(), "passes": inspector.passes(), "opening": opening });
        return Ok(Answer::new(&json, |_| text::passes(inspector, opening)));
    };
    Ok(match (arguments.invocation(), arguments.call, &arguments.buffer) {
        (Some(invocation), ..) => Answer::new(&invoked(inspector, pass, invocation)?, text::invocation),
        (None, Some(call), Some(part)) => {
            let view = inspector.buffer(pass, call, part)?;
            let writer = inspector.writer_of_word(pass, call, part, true)?;
            Answer::new(&BufferAnswer { view, writer }, text::buffer)
        }
        (None, Some(call), None) => Answer::new(&inspector.call(pass, call)?, text::call),
        (None, None, _) => Answer::new(&inspector.pass(pass)?, text::pass),
    })
}
