//! A live line for each agent on a terminal, and a plain record of events anywhere.

use std::{fmt::Display, time::Duration};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use profclaw_api::{task::Task, text::excerpt};

use crate::output::{Page, Text, notice};

#[derive(Clone, Default)]
pub(super) struct Screen(MultiProgress);

/// It disappears with its last clone.
#[derive(Clone)]
pub(super) struct Line {
    screen: Screen,
    bar: ProgressBar,
}

impl Screen {
    pub(super) fn announce(&self, event: impl Display) {
        self.0.suspend(|| notice(&event.to_string()));
    }

    pub(super) fn line_for(&self, task: &Task) -> Line {
        let style =
            ProgressStyle::with_template("{spinner:.cyan} {prefix} {elapsed:>3} {wide_msg}");
        let title = Text::from(&task.title).cut_to(30).padded_to(30);
        let bar = ProgressBar::new_spinner()
            .with_style(style.expect("the template is valid"))
            .with_prefix(format!("{} {:30}", task.id, printable(title)))
            .with_finish(ProgressFinish::AndClear);
        let bar = self.0.add(bar);
        if !self.0.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Line { screen: self.clone(), bar }
    }
}

impl Line {
    pub(super) fn show(&self, activity: impl Display) {
        if self.bar.is_hidden() {
            return;
        }
        let activity = activity.to_string();
        let activity = console::strip_ansi_codes(&activity);
        if !activity.trim().is_empty() {
            self.bar.set_message(printable(excerpt(activity.trim(), 300).into()));
        }
    }

    pub(super) fn announce(&self, event: impl Display) {
        self.screen.announce(event);
    }

    pub(super) fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

fn printable(text: Text) -> String {
    let mut page = Page::default();
    page.line(text);
    page.as_str().trim_end().to_owned()
}
