//! Edits a config file that has an entry for each pool, and checks each edit by reading it back.

use std::collections::BTreeSet;

use super::{Edited, Fate, PoolEdits};
use crate::config::{Definitions, Stated};
use crate::knob::Validity;
use crate::record::SystemName;
use crate::replay::Settings;
use crate::source::fault::Stop;

#[derive(Clone, Copy)]
pub(crate) struct Editor {
    pub read: fn(&str) -> Result<Definitions, Stop>,
    /// The name under which a file defines a pool.
    pub entry: fn(&Definitions, &str) -> Option<String>,
    /// Texts that may do, with the least change first.
    pub drafts: fn(&Revision<'_>) -> Vec<String>,
}

pub(crate) const UNWRITABLE: &str = "no edit was found that reads back as just the advised values";

/// One entry of a file, as it should be.
pub(crate) struct Revision<'a> {
    pub text: &'a str,
    pub entry: &'a str,

    pub wanted: &'a Settings,
    /// What differs in those from the file.
    pub edits: &'a [super::Edit],
}

impl Editor {
    /// For files that go by the pool's own name, or by that of one that it was joined from.
    pub fn by_name(file: &Definitions, pool: &str) -> Option<String> {
        crate::record::pool_names(pool)
            .find(|name| file.get(name).is_some())
            .map(str::to_owned)
    }

    pub fn edit(self, text: &str, pools: &[PoolEdits<'_>]) -> Edited {
        let (mut text, mut edited) = (text.to_owned(), BTreeSet::new());
        let fate = |pool| {
            self.edit_one(&mut text, pool, &mut edited)
                .unwrap_or_else(Fate::LeftOut)
        };
        let fates = pools.iter().map(fate).collect();
        Edited { text, fates }
    }

    fn edit_one(
        self,
        text: &mut String,
        pool: &PoolEdits<'_>,
        edited: &mut BTreeSet<String>,
    ) -> Result<Fate, &'static str> {
        const UNDEFINED: &str = "the file does not define it";
        let before = (self.read)(text).map_err(|_| UNWRITABLE)?;
        let entry = (self.entry)(&before, pool.name).ok_or(UNDEFINED)?;
        let (software, today) = before.get(&entry).and_then(settings).ok_or(UNDEFINED)?;
        if !edited.insert(entry.clone()) {
            return Err("its entry in the file was already changed for another pool");
        }
        let mut wanted = today.clone();
        for edit in &pool.edits {
            today
                .knobs(software)
                .own_for(edit.knob)
                .filter(|own| own.key == edit.knob.key)
                .ok_or("the file gives it another autoscaler than its logs show")?;
            let value = edit.knob.parse(&edit.value).map_err(|_| UNWRITABLE)?;
            wanted.assign(
                edit.knob,
                value,
                edit.when.map_or(Validity::Always, Validity::During),
            );
        }
        let is_right = |draft: &String| {
            let Ok(after) = (self.read)(draft) else {
                return false;
            };
            let is_untouched = |name: &str| name == entry || after.get(name) == before.get(name);
            let own = after.get(&entry).and_then(settings);
            own.is_some_and(|(_, now)| now.acts_as(&wanted, software))
                && before.names().chain(after.names()).all(is_untouched)
        };
        // A key that the file leaves to its version's default still has to be written.
        let is_stated = |key: &str| {
            before
                .get(&entry)
                .is_some_and(|stated| stated.current.iter().any(|one| one.key == key))
        };
        if today.acts_as(&wanted, software)
            && pool.edits.iter().all(|edit| is_stated(edit.knob.key))
        {
            return Ok(Fate::InPlace);
        }
        let drafts = (self.drafts)(&Revision {
            text,
            entry: &entry,
            wanted: &wanted,
            edits: &pool.edits,
        });
        let draft = drafts.into_iter().find(is_right).ok_or(UNWRITABLE)?;
        // Some libraries end the last line, which would be one more change to review.
        *text = match text.ends_with('\n') {
            true => draft,
            false => draft.trim_end_matches(['\r', '\n']).to_owned(),
        };
        Ok(Fate::Patched)
    }
}

fn settings(stated: &Stated) -> Option<(SystemName, Settings)> {
    let software = stated.software?;
    let plain = Settings {
        slots: stated.slots().unwrap_or(1),
        ..Settings::default()
    };
    Some((software, plain.with(&stated.current, software, &[]).ok()?))
}
