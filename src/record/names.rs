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
    table: HashTable<Name>,
    hasher: RandomState,
}

impl Default for Names {
    fn default() -> Names {
        Names { text: String::new(), bounds: vec![0, 0], table: HashTable::new(), hasher: RandomState::default() }
    }
}

fn slice<'a>(text: &'a str, bounds: &[usize], name: Name) -> &'a str {
    &text[bounds[name.index()]..bounds[name.index() + 1]]
}

impl Names {
    pub fn intern(&mut self, word: &str) -> Name {
        if word.is_empty() {
            return Name::NONE;
        }
        let Names { text, bounds, table, hasher } = self;
        if table.is_empty() {
            // `sorted` leaves the table to be built here, as most commands never add to it again.
            for name in (1..bounds.len() as u32 - 1).map(Name) {
                let hash = |name: &Name| hasher.hash_one(slice(text, bounds, *name));
                table.insert_unique(hash(&name), name, hash);
            }
        }
        let hash = hasher.hash_one(word);
        if let Some(&name) = table.find(hash, |&name| slice(text, bounds, name) == word) {
            return name;
        }
        let name = Name(bounds.len() as u32 - 1);
        text.push_str(word);
        bounds.push(text.len());
        table.insert_unique(hash, name, |&name| hasher.hash_one(slice(text, bounds, name)));
        name
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.bounds.windows(2).map(|pair| &self.text[pair[0]..pair[1]])
    }

    /// The text, or `None` for the empty name.
    pub fn get(&self, name: impl Into<Name>) -> Option<&str> {
        Some(&self[name]).filter(|text| !text.is_empty())
    }

    /// The union of several tables in text order, and for each table the new name of every old one.
    pub fn sorted(tables: &[&Names]) -> (Names, Vec<Vec<Name>>) {
        // Comparing the first bytes as one number spares most visits to the text.
        let prefix = |word: &str| word.bytes().chain([0; 8]).take(8).fold(0u64, |all, byte| all << 8 | u64::from(byte));
        let mut words: Vec<(u64, u32, Name)> = (0..)
            .zip(tables)
            .flat_map(|(table, names)| (0..).zip(names.iter()).map(move |(n, word)| (prefix(word), table, Name(n))))
            .collect();
        let word = |&(_, table, name): &(u64, u32, Name)| &tables[table as usize][name];
        words.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| word(a).cmp(word(b))));

        let mut union = Names::default();
        let mut renamed: Vec<Vec<Name>> = tables.iter().map(|names| vec![Name::NONE; names.bounds.len() - 1]).collect();
        let mut last = Name::NONE;
        for entry in &words {
            if word(entry) != &union[last] {
                union.text.push_str(word(entry));
                union.bounds.push(union.text.len());
                last.0 += 1;
            }
            renamed[entry.1 as usize][entry.2.index()] = last;
        }
        (union, renamed)
    }
}

impl<N: Into<Name>> Index<N> for Names {
    type Output = str;

    fn index(&self, name: N) -> &str {
        slice(&self.text, &self.bounds, name.into())
    }
}
