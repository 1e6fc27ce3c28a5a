//! The results, as Markdown.

use crate::faults::FAULTS;
use crate::rivals::{SCORES, Scores, share_above, sweep};

pub const VERDICTS: [&str; 3] = ["Verdict", "At 4 subpixel bits", "As foreign shaders"];
/// The main figures are of faults that move some channel of some pixel by more than this.
const VISIBLE_LEVELS: u8 = 8;

/// What each method made of one image.
pub struct Rating {
    /// The fault's name, and the most levels by which it moved a channel.
    pub fault: Option<(&'static str, u8)>,
    pub alarms: [bool; VERDICTS.len()],
    /// Against each golden picture.
    pub scores: Vec<Scores>,
}

impl Rating {
    fn is_visible(&self) -> bool {
        self.fault.is_some_and(|(_, levels)| levels > VISIBLE_LEVELS)
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn print_verdicts(name: &str, images: &[&Rating]) {
    let cells = [0, 1, 2].map(|method| {
        let alarms = images.iter().filter(|image| image.alarms[method]).count();
        format!("{alarms} ({})", percent(alarms as f64 / images.len().max(1) as f64))
    });
    println!("| {name} | {} | {} |", images.len(), cells.join(" | "));
}

pub fn print(ratings: &[Rating], goldens: &[String]) {
    let those = |keep: &dyn Fn(&Rating) -> bool| Vec::from_iter(ratings.iter().filter(|image| keep(image)));
    let (clean, visible) = (those(&|image| image.fault.is_none()), those(&Rating::is_visible));
    let faint = those(&|image| image.fault.is_some() && !image.is_visible());

    println!("| Alarms | Images | {} |\n|---|---|---|---|---|", VERDICTS.join(" | "));
    print_verdicts("No fault", &clean);
    for (name, _) in FAULTS {
        print_verdicts(
            name,
            &those(&|image| image.is_visible() && image.fault.is_some_and(|(kind, _)| kind == name)),
        );
    }
    print_verdicts(&format!("All faults of over {VISIBLE_LEVELS} levels"), &visible);
    print_verdicts("All fainter faults", &faint);

    println!(
        "\n| Golden picture from | Score | Threshold | False alarms | Faults caught | Fainter faults |\n|---|---|---|---|---|---|"
    );
    for (golden, source) in goldens.iter().enumerate() {
        for (score, name) in SCORES.iter().enumerate() {
            let sets = [&clean, &visible, &faint]
                .map(|images| Vec::from_iter(images.iter().map(|image| image.scores[golden][score])));
            let mut thresholds = sweep(&sets[0], &sets[1]).to_vec();
            thresholds.dedup();
            for threshold in thresholds {
                let shares = sets.each_ref().map(|scores| percent(share_above(scores, threshold)));
                println!("| {source} | {name} | {threshold:.4} | {} |", shares.join(" | "));
            }
        }
    }
}
