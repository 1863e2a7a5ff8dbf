//! The texts that a simulation's state can hold.

use std::collections::HashMap;

/// The program's texts, then those that the host has written. A text value is a position among them.
pub(crate) struct Texts {
    list: Vec<String>,
    words: HashMap<String, u32>,
}

impl Texts {
    pub fn new(texts: &[String]) -> Self {
        Self { list: texts.to_vec(), words: texts.iter().cloned().zip(0..).collect() }
    }

    pub fn list(&self) -> &[String] {
        &self.list
    }

    /// The word of a text, which is added if it is new.
    pub fn word(&mut self, text: &str) -> u32 {
        if let Some(&word) = self.words.get(text) {
            return word;
        }
        self.words.insert(text.to_owned(), self.list.len() as u32);
        self.list.push(text.to_owned());
        self.list.len() as u32 - 1
    }
}
