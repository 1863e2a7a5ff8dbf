//! Keys and pointers, as the steps are to see them. `web/player/steering.js` does the same in a browser.
//!
//! Pages and steps run at their own rates, so what a page reports waits here until a step has seen it. A press at `a`,
//! a drag through `b` to `c` and a release, all between two steps, reach the next three steps as: down and pressed at
//! `a`; down at `c`, from `a`; up at `c`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::protocol::{KeyChange, PageId};

/// Past this many, as when a paused page is clicked again and again, a new sample takes the place of the last.
const MOST_SAMPLES: usize = 256;

/// Each input is known by where it starts among the words of all globals.
#[derive(Default)]
pub(super) struct Steering {
    keys: BTreeMap<u32, Key>,
    pointers: BTreeMap<u32, Pointer>,
    written: BTreeMap<u32, Vec<u32>>,
}

#[derive(Default)]
struct Key {
    holders: BTreeSet<PageId>,
    unseen: bool,
}

struct Pointer {
    /// The sample that the last step saw, and those for the next steps.
    seen: Sample,
    waiting: VecDeque<Sample>,
    /// The page that holds a button. No other moves the pointer meanwhile.
    holder: Option<PageId>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Sample {
    pub position: Vec<u32>,
    /// A bit for each button that is held.
    pub buttons: u32,
}

impl Steering {
    pub fn key(&mut self, page: PageId, offset: u32, change: KeyChange) {
        let key = self.keys.entry(offset).or_default();
        match change {
            KeyChange::Down => key.unseen |= key.holders.insert(page),
            KeyChange::Up => drop(key.holders.remove(&page)),
            KeyChange::Tap => key.unseen = true,
        }
    }

    pub fn point(&mut self, page: PageId, offset: u32, sample: Sample) {
        let pointer = self.pointers.entry(offset).or_insert_with(|| Pointer {
            seen: Sample { buttons: 0, ..sample.clone() },
            waiting: VecDeque::new(),
            holder: None,
        });
        if pointer.holder.is_none_or(|holder| holder == page) {
            pointer.holder = (sample.buttons != 0).then_some(page);
            pointer.add(sample);
        }
    }

    /// Lets go of all that a page held.
    pub fn leave(&mut self, page: PageId) {
        for key in self.keys.values_mut() {
            key.holders.remove(&page);
        }
        for pointer in self.pointers.values_mut().filter(|pointer| pointer.holder == Some(page)) {
            pointer.holder = None;
            pointer.add(Sample { buttons: 0, ..pointer.latest().clone() });
        }
    }

    /// Lets go of everything, and forgets what no step has seen.
    pub fn release(&mut self) {
        self.keys.values_mut().for_each(|key| *key = Key::default());
        for pointer in self.pointers.values_mut() {
            let seen = Sample { buttons: 0, ..pointer.latest().clone() };
            *pointer = Pointer { seen, waiting: VecDeque::new(), holder: None };
        }
    }

    /// Whether something changes after the next step, which must then be taken alone.
    pub fn is_waiting(&self) -> bool {
        self.keys.values().any(|key| key.unseen) || self.pointers.values().any(|pointer| !pointer.waiting.is_empty())
    }

    pub fn stepped(&mut self) {
        self.keys.values_mut().for_each(|key| key.unseen = false);
        for pointer in self.pointers.values_mut() {
            if let Some(sample) = pointer.waiting.pop_front() {
                pointer.seen = sample;
            }
        }
    }

    /// The words for the next step, of each input that has changed since this was last called.
    pub fn take_writes(&mut self) -> Vec<(u32, Vec<u32>)> {
        let keys =
            self.keys.iter().map(|(&offset, key)| (offset, vec![(key.unseen || !key.holders.is_empty()).into()]));
        let pointers = self.pointers.iter().map(|(&offset, pointer)| (offset, pointer.words()));
        let is_new =
            |(offset, words): &(u32, Vec<u32>)| self.written.insert(*offset, words.clone()).as_ref() != Some(words);
        keys.chain(pointers).filter(is_new).collect()
    }
}

impl Pointer {
    fn latest(&self) -> &Sample {
        self.waiting.back().unwrap_or(&self.seen)
    }

    /// A move gives way to the next sample, unless it is the end of a stroke. A press or a release never does.
    fn add(&mut self, sample: Sample) {
        if sample == *self.latest() {
            return;
        }
        let before = self.waiting.iter().nth_back(1).unwrap_or(&self.seen).buttons;
        let is_full = self.waiting.len() >= MOST_SAMPLES;
        self.waiting.pop_back_if(|last| is_full || (last.buttons == before && [0, sample.buttons].contains(&before)));
        self.waiting.push_back(sample);
    }

    /// In the order of the fields of `lusine.pointer`.
    fn words(&self) -> Vec<u32> {
        let (now, seen) = (self.waiting.front().unwrap_or(&self.seen), &self.seen);
        let button = |bit: u32| [now.buttons, now.buttons & !seen.buttons].map(|buttons| buttons >> bit & 1);
        let previous = if seen.buttons == 0 && now.buttons != 0 { now } else { seen };
        [&now.position[..], &button(0), &previous.position, &button(1)].concat()
    }
}
