//! What happened to one renderer, in order, for a failure to tell.

#[derive(Clone, Debug)]
pub(super) enum Entry {
    /// As it prints.
    Operation(String),
    Frame(u64),
    /// What the device did, in words.
    Fault(String),
    /// What a contract did of its own accord, in words.
    Note(String),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Story(pub Vec<Entry>);

impl Story {
    /// Returns the part that ends with this frame and its faults.
    pub fn up_to(&self, frame: u64) -> Self {
        let place = self.0.iter().position(|entry| matches!(entry, Entry::Frame(number) if *number == frame));
        let Some(place) = place else { return self.clone() };
        let faults = self.0[place + 1..].iter().take_while(|entry| matches!(entry, Entry::Fault(_))).count();
        Self(self.0[..=place + faults].into())
    }

    pub fn operations(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|entry| if let Entry::Operation(op) = entry { Some(&**op) } else { None })
    }

    pub fn faults(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|entry| if let Entry::Fault(fault) = entry { Some(&**fault) } else { None })
    }

    /// Returns a line for each entry, but one for each run of frames.
    pub fn lines(&self) -> Vec<String> {
        let mut operations = 0;
        let runs = self.0.chunk_by(|entry, next| matches!((entry, next), (Entry::Frame(_), Entry::Frame(_))));
        let line = |run: &[Entry]| match &run[0] {
            Entry::Operation(op) => {
                operations += 1;
                format!("  operation {operations}: {op}")
            }
            Entry::Frame(only) if run.len() == 1 => format!("  frame {only}"),
            Entry::Frame(first) => format!("  frames {first} to {}", first + run.len() as u64 - 1),
            Entry::Fault(fault) => format!("    fault: {fault}"),
            Entry::Note(note) => format!("  ({note})"),
        };
        runs.map(line).collect()
    }
}
