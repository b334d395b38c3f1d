//! Advice as a diff of the user's own config file. Each system makes its own edits.

use similar::TextDiff;

use super::{Advice, Edit};
use crate::source::fault::Stop;
use crate::systems;

/// A kind of file that advice can be written into.
#[derive(Clone, Copy)]
pub(crate) struct ConfigFile {
    pub name: &'static str,
    pub recognises: fn(&str) -> bool,
    /// Refuses one that cannot be edited at all.
    pub check: fn(&str) -> Result<(), Stop>,
}

impl ConfigFile {
    /// The kind of file that this is.
    pub fn of(text: &str) -> Result<ConfigFile, Stop> {
        let mut kinds: Vec<ConfigFile> = systems::config_files().collect();
        kinds.dedup_by_key(|kind| kind.name);
        let Some(&kind) = kinds.iter().find(|kind| (kind.recognises)(text)) else {
            let names: Vec<&str> = kinds.iter().map(|kind| kind.name).collect();
            let why = format!(
                "is no config file that is known: --patch takes a {}",
                names.join(" or a ")
            );
            return Err(Stop { line: None, why });
        };
        (kind.check)(text).map(|()| kind)
    }
}

#[derive(Default)]
pub(crate) struct Patch {
    /// Empty if no pool could be changed.
    pub diff: String,
    pub patched: Vec<String>,
    /// Pools that the file already sets as advised.
    pub in_place: Vec<String>,
    /// Each pool that has to be changed by hand, and why.
    pub left_out: Vec<(String, String)>,
}

impl Patch {
    /// `name` is the file's name in the diff's header.
    pub fn of(kind: ConfigFile, name: &str, original: &str, advice: &[&Advice]) -> Patch {
        let (mut patch, mut text) = (Patch::default(), original.to_owned());
        for advice in advice.iter().filter(|advice| !advice.changes.is_empty()) {
            match edited(kind, &text, advice) {
                Ok(edited) if edited == text => patch.in_place.push(advice.pool.clone()),
                Ok(edited) => {
                    text = edited;
                    patch.patched.push(advice.pool.clone());
                }
                Err(why) => patch.left_out.push((advice.pool.clone(), why)),
            }
        }
        let lines = TextDiff::from_lines(original, &text);
        patch.diff = lines
            .unified_diff()
            .header(&format!("a/{name}"), &format!("b/{name}"))
            .to_string();
        patch
    }
}

fn edited(kind: ConfigFile, text: &str, advice: &Advice) -> Result<String, String> {
    let system = advice.software.system();
    if system.config_file().is_none_or(|own| own.name != kind.name) {
        return Err(format!("its settings are not kept in a {}", kind.name));
    }
    let edits = Edit::all(&advice.changes, advice.software);
    Ok(edits.iter().try_fold(text.to_owned(), |text, edit| {
        system.edit(&text, &advice.pool, edit)
    })?)
}
