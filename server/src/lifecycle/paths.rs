//! One spelling for each path, so that paths can be compared by segment.

use std::collections::BTreeMap;

use profclaw_api::text::tidy_path;

use super::Record;

/// Knows the checkouts that a task's absolute paths may lie in.
pub(crate) struct Speller {
    roots: Vec<String>,
}

impl Speller {
    pub(crate) fn for_task(task: &Record) -> Self {
        let folder = task.attempt.as_ref().and_then(|attempt| attempt.holder.folder.as_deref());
        Self::new(folder.into_iter().chain(task.brief.repository.as_deref()))
    }

    fn new<'a>(roots: impl Iterator<Item = &'a str>) -> Self {
        Self { roots: roots.map(tidy_path).filter(|root| is_absolute(root)).collect() }
    }

    /// Segments that each end in `/`, so that "lies inside" is "starts with". The whole checkout
    /// is the empty string.
    pub(crate) fn spell(&self, path: &str) -> String {
        let path = tidy_path(path);
        let inside = self.roots.iter().find_map(|root| path.strip_prefix(root));
        inside.map(str::to_owned).unwrap_or(path)
    }
}

fn is_absolute(spelled: &str) -> bool {
    spelled.starts_with('/') || spelled.get(1..3) == Some(":/")
}

/// The folders that hold a spelled path, from the whole checkout inward.
pub(crate) fn folders_above(spelled: &str) -> impl Iterator<Item = &str> {
    let ends = spelled.match_indices('/').map(|(index, _)| index + 1);
    [0].into_iter().chain(ends).filter(|&end| end < spelled.len()).map(|end| &spelled[..end])
}

/// A spelled path as people write it.
pub(crate) fn display(spelled: &str) -> &str {
    spelled.strip_suffix('/').unwrap_or(".")
}

/// The paths that a task keeps others from, each with whether it reported touching it.
pub(crate) fn held_by(task: &Record) -> BTreeMap<String, bool> {
    if task.running().is_none() {
        return BTreeMap::new();
    }
    let speller = Speller::for_task(task);
    let declared = task.brief.paths.iter().map(|path| (speller.spell(path), false));
    let reported = task.files_modified.iter().chain(&task.files_created);
    declared.chain(reported.map(|path| (speller.spell(path), true))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_path_is_the_same() {
        let speller = Speller::new(["/repo/", r"C:\repo", "owner/name"].into_iter());
        for path in [
            "src/auth",
            "./src//auth/",
            r"src\auth",
            "/repo/src/auth",
            r"C:\repo\src\auth",
            "src/db/../auth",
            "src/auth/**/*.rs",
        ] {
            assert_eq!(speller.spell(path), "src/auth/", "{path}");
        }
        assert_eq!(speller.spell("/repository/src"), "/repository/src/");
        assert_eq!(speller.spell("owner/name/x"), "owner/name/x/");
        assert_eq!(speller.spell("."), "");
    }

    #[test]
    fn folders_above_a_path_include_the_checkout() {
        assert_eq!(folders_above("a/b/c/").collect::<Vec<_>>(), ["", "a/", "a/b/"]);
        assert_eq!(folders_above("").count(), 0);
    }
}
