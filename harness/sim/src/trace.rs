//! A run as versioned data.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use viewproof_base::search::{BadTrace, TraceText};
use viewproof_core::Fault;
use viewproof_core::backend::Backend;
use viewproof_core::private::in_plain_words;

use crate::broken::Valid;
use crate::product::Drawing;
use crate::script::{Script, Subject, logged, with_step_of};
use crate::{Broken, Canary, product};

const FORMAT: u32 = 1;
const MAX_STEPS: usize = 10_000;
const MAX_FRAMES: u64 = 100_000;

/// Why a text is no trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceError(String);

impl std::fmt::Display for TraceError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for TraceError {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: u32,
    #[serde(default = "product")]
    subject: Subject,
    #[serde(default)]
    seed: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    canary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    #[serde(skip_serializing)]
    steps: Vec<Value>,
}

fn product() -> Subject {
    Subject::Product
}

/// The steps of one run. They say all that happens, so a trace replays the same whatever a seed comes to generate.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace(Stored);

impl Trace {
    pub(crate) fn new(subject: Subject, seed: u64, rule: &str, steps: Vec<Value>) -> Self {
        Self(Stored { format: FORMAT, subject, seed, canary: None, rule: Some(rule.into()), steps })
    }

    /// Reads JSON, and checks every step.
    pub fn parse(text: &str) -> Result<Self, TraceError> {
        let refuse = |cause: String| Err(TraceError(cause));
        let unreadable = |cause: BadTrace| TraceError(cause.to_string());
        let text = TraceText::new(text, "trace").map_err(unreadable)?;
        if text.has_key("faults") {
            return refuse(
                "it is from `simulate`: run its test with VIEWPROOF_REPLAY set to this file".into(),
            );
        }
        let trace = Self(text.read(FORMAT).map_err(unreadable)?);
        if trace.0.steps.len() > MAX_STEPS {
            return refuse(format!("it has {} steps, and the limit is {MAX_STEPS}", trace.0.steps.len()));
        }
        if let Some(name) = trace.0.canary.as_ref().filter(|_| trace.canary().is_none()) {
            return refuse(format!("its subject has no canary named {name:?}"));
        }
        with_step_of!(trace.0.subject, Step => trace.typed::<Step>().map(drop))?;
        if trace.0.subject == Subject::Product {
            let frames: u64 = trace.typed()?.iter().map(product::Step::frames).sum();
            if frames > MAX_FRAMES {
                return refuse(format!("it has {frames} frames, and the limit is {MAX_FRAMES}"));
            }
        }
        Ok(trace)
    }

    /// JSON, with a step on each line.
    pub fn to_json(&self) -> String {
        let head = serde_json::to_string_pretty(&self.0).expect("a trace is plain data");
        let steps: Vec<String> = self.0.steps.iter().map(|step| format!("\n    {step}")).collect();
        format!("{},\n  \"steps\": [{}\n  ]\n}}\n", head.trim_end_matches(['\n', '}']), steps.join(","))
    }

    /// The seed that it was shrunk from.
    pub fn seed(&self) -> u64 {
        self.0.seed
    }

    /// The bug that is planted when it replays.
    pub fn canary(&self) -> Option<&'static Canary> {
        Canary::named(self.0.canary.as_deref()?).filter(|canary| canary.subject() == self.0.subject)
    }

    /// The same steps, with this bug planted or with none.
    #[must_use]
    pub fn with_canary(self, canary: Option<&Canary>) -> Self {
        Self(Stored { canary: canary.map(|canary| canary.name().into()), ..self.0 })
    }

    /// Each step in words.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = String> {
        let steps = with_step_of!(self.0.subject, Step => self.typed().map(|steps: Vec<Step>| {
            Vec::from_iter(steps.iter().map(Step::to_string))
        }));
        steps.expect("a trace's steps were checked when it was made").into_iter()
    }

    /// Runs it on the reference.
    pub fn replay(&self) -> Result<(), Box<Broken>> {
        self.replay_with(&Drawing::on_the_reference())
    }

    /// Runs it on backends from `open`, which also draw the expected frames. Each device loss opens another.
    pub fn replay_on<B: Backend + 'static>(&self, open: fn() -> Result<B, Fault>) -> Result<(), Box<Broken>> {
        self.replay_with(&Drawing::on(open))
    }

    fn replay_with(&self, drawing: &Drawing) -> Result<(), Box<Broken>> {
        with_step_of!(self.0.subject, Step => logged(|log| Step::run_ours(&self.typed().valid()?, self.canary(), drawing, log)).1)
    }

    fn typed<S: Script>(&self) -> Result<Vec<S>, TraceError> {
        let typed = |(step, number)| {
            serde_path_to_error::deserialize(step).map_err(|error| {
                TraceError(format!(
                    "step {number}: {}",
                    in_plain_words(error.to_string().trim_start_matches(".: "))
                ))
            })
        };
        self.0.steps.iter().zip(1..).map(typed).collect()
    }
}
