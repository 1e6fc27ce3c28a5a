//! `viewproof inspect`

use serde::Serialize;
use serde_json::json;
use viewproof::inspect::{Fate, Inspector, InspectorPage, Invocation, Invoked, PixelHistory};
use viewproof::{Error, captures};

use crate::console::Console;
use crate::{InputArguments, Status, inspect_text as text};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("question").args(["list", "pixel", "call", "vertex", "invocation"]))]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// For a scene: the frame to look into [default: 1]
    #[arg(long, value_name = "N")]
    frame: Option<u32>,
    /// Print the passes, and serve no page
    #[arg(long)]
    list: bool,
    /// A pass's number or label. Alone, it prints that pass's attachments and calls
    #[arg(long, value_name = "PASS")]
    pass: Option<String>,
    /// Print a pixel's history, with the values of the last fragment that was drawn
    #[arg(long, value_name = "X,Y", value_parser = numbers::<2, 2>)]
    pixel: Option<[u32; 2]>,
    /// Print the values of this fragment of that history, from 0
    #[arg(long, value_name = "N", requires_all = ["pixel", "pass"])]
    fragment: Option<usize>,
    /// Print the state and the bindings of a draw or a dispatch
    #[arg(long, value_name = "N", requires = "pass")]
    call: Option<u32>,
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

pub fn run(arguments: &Arguments, console: &Console) -> Result<Status, Error> {
    let Arguments { input, frame, .. } = arguments;
    let path = &input.input;
    let capture = match captures::is_capture(path) {
        true if frame.is_some() || input.has_options() => {
            return Err(Error::in_input(
                path,
                "--frame, --size, --animation and --server are for scenes, and this is a capture",
            ));
        }
        true => captures::open(path),
        false => captures::of_frame(&input.open(&input.options(None), console)?, frame.unwrap_or(1)),
    };
    let inspector = capture.and_then(Inspector::new).map_err(|error| error.about(path))?;
    if arguments.list || console.is_json() || arguments.pass.is_some() || arguments.pixel.is_some() {
        return answer(arguments, &inspector, console)
            .map(|()| Status::Held)
            .map_err(|error| error.about(path));
    }
    // The page judges on the reference if there is no adapter, which must not hide a misspelt adapter's name.
    viewproof::chosen_adapters()?;
    let page = InspectorPage::listen(inspector, &path.display().to_string(), arguments.port)?;
    console.say(format_args!("inspecting {} at {}", path.display(), page.url()));
    console.note("press Done there, or Ctrl-C here, to stop");
    page.serve()?;
    Ok(Status::Held)
}

/// One pass's part in a pixel.
#[derive(Serialize)]
pub struct PixelAnswer {
    #[serde(flatten)]
    pub history: PixelHistory,
    /// The fragment that `shader` is of.
    pub fragment: Option<usize>,
    pub shader: Option<Invoked>,
}

fn answer(arguments: &Arguments, inspector: &Inspector, console: &Console) -> Result<(), Error> {
    let pass = arguments.pass.as_deref().map(|name| inspector.pass_named(name)).transpose()?;
    // By way of text, which keeps each `f32` as short as it can be written.
    let print = |words: String, json: serde_json::Result<String>| {
        let json = json
            .and_then(|text| serde_json::from_str(&text))
            .map_err(|cause| Error::Machine(cause.to_string()))?;
        console.answer(words.trim_end(), &json);
        Ok(())
    };
    let invoked = |invoked: Invoked| print(text::invocation(&invoked), serde_json::to_string(&invoked));
    match (pass, arguments) {
        (_, &Arguments { pixel: Some(pixel), fragment, .. }) => {
            #[derive(Serialize)]
            struct Answer {
                pixel: [u32; 2],
                passes: Vec<PixelAnswer>,
            }
            let passes = pass.map_or_else(|| inspector.passes_of_the_picture(), |pass| vec![pass]);
            if passes.is_empty() {
                return Err(Error::Input("it has no render pass: name a compute pass with --pass".into()));
            }
            let passes = passes
                .into_iter()
                .map(|pass| pixel_answer(inspector, pass, pixel, fragment))
                .collect::<Result<Vec<_>, _>>()?;
            print(
                String::from_iter(passes.iter().map(text::pixel)),
                serde_json::to_string(&Answer { pixel, passes }),
            )
        }
        (Some(pass), &Arguments { vertex: Some([draw, vertex, instance]), .. }) => {
            invoked(inspector.invocation(pass, Invocation::Vertex { draw, vertex, instance })?)
        }
        (Some(pass), &Arguments { invocation: Some([dispatch, global_id @ ..]), .. }) => {
            invoked(inspector.invocation(pass, Invocation::Compute { dispatch, global_id })?)
        }
        (Some(pass), &Arguments { call: Some(number), .. }) => {
            let call = inspector.call(pass, number)?;
            print(text::call(&call), serde_json::to_string(&call))
        }
        (Some(pass), _) => {
            let pass = inspector.pass(pass)?;
            print(text::pass(&pass), serde_json::to_string(&pass))
        }
        (None, _) => {
            let json = json!({ "note": inspector.note(), "passes": inspector.passes() });
            print(text::passes(inspector), Ok(json.to_string()))
        }
    }
}

fn pixel_answer(
    inspector: &Inspector,
    pass: usize,
    pixel: [u32; 2],
    chosen: Option<usize>,
) -> Result<PixelAnswer, Error> {
    let history = inspector.history(pass, pixel)?;
    let last_drawn =
        history.fragments.iter().rposition(|one| one.fate == Fate::Drawn && !one.output.is_empty());
    let fragment = chosen.or(last_drawn);
    let shader = fragment
        .map(|index| inspector.invocation(pass, Invocation::Fragment { pixel, index }))
        .transpose()?;
    Ok(PixelAnswer { history, fragment, shader })
}
