//! Interned text, and the typed ids built on it.

use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

/// A text held in [`Names`]. The default is the empty text, which stands for "not known".
///
/// Once records are settled, names compare as their texts do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name(u32);

impl Name {
    pub const NONE: Name = Name(0);

    pub fn is_none(self) -> bool {
        self == Name::NONE
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

macro_rules! id {
    ($(#[$doc:meta] $id:ident),*) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $id(pub Name);

        impl From<$id> for Name {
            fn from(id: $id) -> Name {
                id.0
            }
        }
    )*};
}

id! {
    /// A pool of like workers, such as `demo-t/linux`.
    PoolId,
    /// A machine's id. Hardware keeps one through many lives.
    WorkerId,
    /// A task, which may run more than once.
    TaskId
}

/// Every distinct text, end to end in one buffer.
#[derive(Debug)]
pub(crate) struct Names {
    text: String,
    bounds: Vec<usize>,
    /// Each entry has its text's place and hash, which spares a lookup two cache misses.
    table: HashTable<Entry>,
    hasher: RandomState,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    start: usize,
    length: u32,
    hash: u32,
    name: Name,
}

/// The table wants 64 bits, and uses both ends of them.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Default for Names {
    fn default() -> Names {
        Names {
            text: String::new(),
            bounds: vec![0, 0],
            table: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl Names {
    /// Only for a table that is being filled: one made by [`Names::sorted`] cannot be looked up in.
    pub fn intern(&mut self, word: &str) -> Name {
        if word.is_empty() {
            return Name::NONE;
        }
        let hash = self.hasher.hash_one(word) as u32;
        let is_word = |entry: &Entry| {
            entry.hash == hash
                && &self.text.as_bytes()[entry.start..][..entry.length as usize] == word.as_bytes()
        };
        if let Some(entry) = self.table.find(spread(hash), is_word) {
            return entry.name;
        }
        let (start, name) = (self.text.len(), self.push(word));
        self.table.insert_unique(
            spread(hash),
            Entry {
                start,
                length: word.len() as u32,
                hash,
                name,
            },
            |entry| spread(entry.hash),
        );
        name
    }

    /// Empties the index, to keep it within the core's cache. A text met again then gets a second
    /// name, until [`Names::sorted`] makes the two one.
    pub fn forget(&mut self) {
        self.table = HashTable::new();
    }

    fn push(&mut self, word: &str) -> Name {
        self.text.push_str(word);
        self.bounds.push(self.text.len());
        Name(self.bounds.len() as u32 - 2)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.bounds
            .windows(2)
            .map(|pair| &self.text[pair[0]..pair[1]])
    }

    /// The text, or `None` for the empty name.
    pub fn get(&self, name: impl Into<Name>) -> Option<&str> {
        Some(&self[name]).filter(|text| !text.is_empty())
    }

    /// The union of several tables in text order, and for each table the new name of every old one.
    pub fn sorted(tables: &[&Names]) -> (Names, Vec<Vec<Name>>) {
        // Comparing the first bytes as one number spares most visits to the text.
        let prefix = |word: &str| match word.as_bytes().first_chunk() {
            Some(&first) => u64::from_be_bytes(first),
            None => word
                .bytes()
                .chain([0; 8])
                .take(8)
                .fold(0, |all, byte| all << 8 | u64::from(byte)),
        };
        let mut renamed: Vec<Vec<Name>> = tables
            .iter()
            .map(|names| vec![Name::NONE; names.bounds.len() - 1])
            .collect();
        let mut words: Vec<((u64, &str), &mut Name)> =
            Vec::with_capacity(renamed.iter().map(Vec::len).sum());
        for (names, renamed) in tables.iter().zip(&mut renamed) {
            words.extend(names.iter().map(|word| (prefix(word), word)).zip(renamed));
        }
        words.par_sort_unstable_by_key(|&(key, _)| key);

        let mut union = Names::default();
        union
            .text
            .reserve(tables.iter().map(|names| names.text.len()).sum());
        let (mut last_key, mut last) = ((0, ""), Name::NONE);
        for (key, name) in words {
            if key != last_key {
                (last_key, last) = (key, union.push(key.1));
            }
            *name = last;
        }
        (union, renamed)
    }
}

impl<N: Into<Name>> Index<N> for Names {
    type Output = str;

    fn index(&self, name: N) -> &str {
        let place = name.into().index();
        &self.text[self.bounds[place]..self.bounds[place + 1]]
    }
}
