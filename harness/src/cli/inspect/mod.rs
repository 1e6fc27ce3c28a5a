//! `viewproof inspect`

mod of_both;
mod of_one;
mod text;
mod text_of_both;

use std::path::{Path, PathBuf};

use serde::Serialize;
use viewproof::inspect::{Comparison, Inspector, InspectorPage, Invocation, Surface};
use viewproof::{Error, captures};

use crate::console::Console;
use crate::{InputArguments, Status};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("question").args(["list", "textures", "pixel", "buffer", "vertex", "invocation"]))]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// A second capture or scene. INPUT is then the old one, each answer says what differs, and numbers are NEW's
    new: Option<PathBuf>,
    /// For a scene: the frame to look into [default: 1]
    #[arg(long, value_name = "N")]
    frame: Option<u32>,
    /// Print the passes, and serve no page
    #[arg(long)]
    list: bool,
    /// Print the textures, with their numbers
    #[arg(long, conflicts_with = "new")]
    textures: bool,
    /// A pass's number or label. Alone, it prints that pass's attachments, and what became of each call
    #[arg(long, value_name = "PASS")]
    pass: Option<String>,
    /// Print a pixel's history, with the values of the last fragment that was drawn
    #[arg(long, value_name = "X,Y", value_parser = numbers::<2, 2>)]
    pixel: Option<[u32; 2]>,
    /// Print the values of this fragment of that history, from 0
    #[arg(long, value_name = "N", requires_all = ["pixel", "pass"], conflicts_with = "texture")]
    fragment: Option<usize>,
    /// Print the state and the bindings of a draw or a dispatch
    #[arg(long, value_name = "N", requires = "pass", conflicts_with_all = ["list", "textures", "vertex", "invocation"])]
    call: Option<u32>,
    /// Print a call's buffer before and after it, and what wrote it, from a part such as 'lights[20].color' or lights+640
    #[arg(long, value_name = "PART", requires = "call")]
    buffer: Option<String>,
    /// A texture's number or label. Write it to OUT/texture.png, or with --pixel print that texel and what wrote it
    #[arg(long, value_name = "TEXTURE", conflicts_with_all = ["list", "textures", "buffer", "vertex", "invocation"])]
    texture: Option<String>,
    /// The texture's mip level [default: 0]
    #[arg(long, value_name = "N", requires = "texture")]
    level: Option<u32>,
    /// The texture's layer, face or slice [default: 0]
    #[arg(long, value_name = "N", requires = "texture")]
    layer: Option<u32>,
    /// The texture's stencil, in place of its depth
    #[arg(long, requires = "texture")]
    stencil: bool,
    /// Print the values of a vertex
    #[arg(long, value_name = "DRAW,INDEX[,INSTANCE]", value_parser = numbers::<2, 3>, requires = "pass")]
    vertex: Option<[u32; 3]>,
    /// Print the values of a compute invocation, by its global id
    #[arg(long, value_name = "DISPATCH,X[,Y[,Z]]", value_parser = numbers::<2, 4>, requires = "pass")]
    invocation: Option<[u32; 4]>,
    /// The loopback port to serve on [default: any free one]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
}

/// Those that are left out are 0.
fn numbers<const MIN: usize, const MAX: usize>(text: &str) -> Result<[u32; MAX], String> {
    let given: Option<Vec<u32>> =
        text.trim_matches(['(', ')', ' ']).split(',').map(|part| part.trim().parse().ok()).collect();
    let count = if MIN == MAX { MIN.to_string() } else { format!("{MIN} to {MAX}") };
    let given = given.filter(|given| (MIN..=MAX).contains(&given.len()));
    let given = given.ok_or(format!("write {count} whole numbers from 0, with commas between"))?;
    Ok(std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)))
}

impl Arguments {
    fn open(&self, path: &Path, console: &Console) -> Result<Inspector, Error> {
        let input = InputArguments { input: path.into(), ..self.input.clone() };
        let capture = match captures::is_capture(path) {
            true if self.frame.is_some() || input.has_options() => {
                return Err(Error::in_input(
                    path,
                    "--frame, --size, --animation and --server are for scenes, and this is a capture",
                ));
            }
            true => captures::open(path),
            false => captures::of_frame(&input.open(&input.options(None), console)?, self.frame.unwrap_or(1)),
        };
        capture.and_then(Inspector::new).map_err(|error| error.about(path))
    }

    fn has_a_question(&self) -> bool {
        self.list || self.textures || self.pass.is_some() || self.pixel.is_some() || self.texture.is_some()
    }

    fn pass(&self, inspector: &Inspector) -> Result<Option<usize>, Error> {
        self.pass.as_deref().map(|name| inspector.pass_named(name)).transpose()
    }

    /// The surface that is asked for, with the pass that is named, or else the last.
    fn surface(&self, inspector: &Inspector) -> Result<Option<(usize, Surface)>, Error> {
        let Some(name) = &self.texture else { return Ok(None) };
        let surface = Surface {
            texture: inspector.texture_named(name)?,
            level: self.level.unwrap_or(0),
            layer: self.layer.unwrap_or(0),
            is_stencil: self.stencil,
        };
        Ok(Some((self.pass(inspector)?.unwrap_or(inspector.passes().len().saturating_sub(1)), surface)))
    }

    fn invocation(&self) -> Option<Invocation> {
        match (self.vertex, self.invocation) {
            (Some([draw, vertex, instance]), _) => Some(Invocation::Vertex { draw, vertex, instance }),
            (_, Some([dispatch, global_id @ ..])) => Some(Invocation::Compute { dispatch, global_id }),
            (None, None) => None,
        }
    }

    /// The passes in which a pixel is asked for.
    fn passes_of_the_pixel(&self, inspector: &Inspector) -> Result<Vec<usize>, Error> {
        let passes =
            self.pass(inspector)?.map_or_else(|| inspector.passes_of_the_picture(), |pass| vec![pass]);
        if passes.is_empty() {
            return Err(Error::Input("it has no render pass: name a compute pass with --pass".into()));
        }
        Ok(passes)
    }
}

/// An answer in both of its forms.
struct Answer {
    words: String,
    json: serde_json::Result<String>,
}

impl Answer {
    fn new<T: Serialize>(value: &T, in_words: impl FnOnce(&T) -> String) -> Self {
        Self { words: in_words(value), json: serde_json::to_string(value) }
    }

    fn print(self, console: &Console) -> Result<Status, Error> {
        // By way of text, which keeps each `f32` as short as it can be written.
        let json = self.json.and_then(|text| serde_json::from_str(&text));
        console.answer(self.words.trim_end(), &json.map_err(|cause| Error::Machine(cause.to_string()))?);
        Ok(Status::Held)
    }
}

/// A pixel in each of some passes.
#[derive(Serialize)]
struct PixelAnswers<T> {
    pixel: [u32; 2],
    passes: Vec<T>,
}

pub fn run(arguments: &Arguments, out: &Path, console: &Console) -> Result<Status, Error> {
    if arguments.call.is_some() && arguments.pixel.is_some() && arguments.texture.is_none() {
        return Err(Error::Input("--call goes with --pixel only for a texel, so give --texture too".into()));
    }
    let path = &arguments.input.input;
    let inspector = arguments.open(path, console)?;
    let is_printed = arguments.has_a_question() || console.is_json();
    if !is_printed {
        // The page judges on the reference if there is no adapter, which must not hide a misspelt adapter's name.
        viewproof::chosen_adapters()?;
    }
    let title = path.display().to_string();
    let (page, subject) = match &arguments.new {
        None if is_printed => {
            return of_one::answer(arguments, &inspector, out)
                .map_err(|error| error.about(path))?
                .print(console);
        }
        None => (InspectorPage::listen(inspector, &title, arguments.port)?, title),
        Some(new) => {
            let comparison = Comparison::new(inspector, arguments.open(new, console)?)?;
            if is_printed {
                return of_both::answer(arguments, &comparison)
                    .map_err(|error| error.about(new))?
                    .print(console);
            }
            let new = new.display().to_string();
            let page = InspectorPage::listen_to_both(comparison, [&title, &new], arguments.port)?;
            (page, format!("what differs between {title} and {new}"))
        }
    };
    console.say(format_args!("inspecting {subject} at {}", page.url()));
    console.note("press Done there, or Ctrl-C here, to stop");
    page.serve()?;
    Ok(Status::Held)
}
