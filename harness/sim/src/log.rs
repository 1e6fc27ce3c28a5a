//! What all the parts of one run share: its clock, its noise, and what it has seen.

use std::cell::{Cell, RefCell};

use xxhash_rust::xxh64::{Xxh64, xxh64};

use crate::Broken;
use crate::broken::Checked;
use crate::marks::Mark;

#[derive(Default)]
pub(crate) struct Log {
    now: Cell<u64>,
    rolls: Cell<u64>,
    marks: Cell<u64>,
    draws: Cell<u64>,
    pictures: Cell<u64>,
    exact_pictures: Cell<u64>,
    digest: RefCell<Xxh64>,
    broken: RefCell<Option<Box<Broken>>>,
}

pub(crate) struct Totals {
    pub ticks: u64,
    pub marks: u64,
    pub draws: u64,
    pub pictures: u64,
    pub exact_pictures: u64,
    pub digest: u64,
}

impl Log {
    /// In ticks.
    pub fn now(&self) -> u64 {
        self.now.get()
    }

    pub fn tick(&self) {
        self.now.update(|now| now + 1);
    }

    /// From 0 to `most`. It is a specified hash of a count, so a stored trace rolls the same in every release.
    pub fn roll(&self, most: u8) -> u64 {
        if most == 0 {
            return 0;
        }
        self.rolls.update(|rolls| rolls + 1);
        xxh64(&self.rolls.get().to_le_bytes(), 0) % (u64::from(most) + 1)
    }

    pub fn chance(&self, percent: u8) -> bool {
        percent > 0 && self.roll(99) < percent.into()
    }

    pub fn reach(&self, mark: Mark) {
        self.reach_if(true, mark);
    }

    pub fn reach_if(&self, reached: bool, mark: Mark) {
        self.marks.update(|marks| marks | u64::from(reached) << mark as u8);
    }

    pub fn count_draws(&self, views: usize) {
        self.draws.update(|draws| draws + views as u64);
    }

    pub fn count_picture(&self, is_exact: bool) {
        self.pictures.update(|pictures| pictures + 1);
        self.exact_pictures.update(|pictures| pictures + u64::from(is_exact));
    }

    pub fn digest(&self, bytes: &[u8]) {
        self.digest.borrow_mut().update(bytes);
    }

    pub fn digest_numbers<const N: usize>(&self, numbers: [u64; N]) {
        self.digest(numbers.map(u64::to_le_bytes).as_flattened());
    }

    /// Keeps the first broken rule, for a checker that cannot return one.
    pub fn note(&self, checked: Checked) {
        if let Err(broken) = checked {
            self.broken.borrow_mut().get_or_insert(broken);
        }
    }

    pub fn verdict(&self) -> Checked {
        self.broken.borrow().clone().map_or(Ok(()), Err)
    }

    pub fn totals(&self) -> Totals {
        Totals {
            ticks: self.now(),
            marks: self.marks.get(),
            draws: self.draws.get(),
            pictures: self.pictures.get(),
            exact_pictures: self.exact_pictures.get(),
            digest: self.digest.borrow().digest(),
        }
    }
}
