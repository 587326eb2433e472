//! Reads a history for broken promises. It shares no rule with the server.

use std::collections::{BTreeMap, HashMap, HashSet};

use profclaw_api::{
    TaskId, Timestamp,
    event::{Event, EventKind},
    task::Status,
};

use super::history::{History, LEASE_SECONDS, Write};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Breach {
    LostWrite,
    TwoHolders,
    StaleResult,
    EarlyStart,
    StrandedTask,
    /// A request that was sent again took effect again.
    RepeatedWrite,
}

/// The cases of each breach that occurred.
#[derive(Default)]
pub(super) struct Findings(pub(super) BTreeMap<Breach, Vec<String>>);

impl Findings {
    fn add(&mut self, breach: Breach, case: String) {
        self.0.entry(breach).or_default().push(case);
    }
}

pub(super) fn check(history: &History) -> Findings {
    let mut findings = Findings::default();
    check_writes(history, &mut findings);
    check_outcomes(history, &mut findings);
    check_order(history, &mut findings);
    let mut tenures: HashMap<TaskId, Tenure> = HashMap::new();
    for event in &history.events {
        if let Some((breach, what)) = tenures.entry(event.task_id).or_default().follow(event) {
            findings.add(breach, format!("{} at seq {}: {what}", event.task_id, event.seq));
        }
    }
    findings
}

/// The log may hold more than was acknowledged, since replies get lost, but never less.
fn check_writes(history: &History, findings: &mut Findings) {
    let mut logged: HashMap<Write, usize> = HashMap::new();
    for write in history.events.iter().filter_map(Write::behind) {
        *logged.entry(write).or_default() += 1;
    }
    for write in &history.acknowledged {
        match logged.get_mut(write) {
            Some(count @ 1..) => *count -= 1,
            _ => findings.add(Breach::LostWrite, format!("{write:?} is not in the log")),
        }
    }
}

fn check_outcomes(history: &History, findings: &mut Findings) {
    let tasks: HashMap<_, _> = history.tasks.iter().map(|task| (task.id, task)).collect();
    for write in &history.acknowledged {
        let task = tasks.get(&write.task);
        let kept = match write.kind {
            EventKind::Created => task.map(|task| &task.title),
            EventKind::Completed => task.and_then(|task| task.result.as_ref()?.output.as_ref()),
            _ => continue,
        };
        if kept != Some(&write.mark) {
            findings.add(Breach::LostWrite, format!("{write:?} ended up as {kept:?}"));
        }
    }
    let mut titles = HashSet::new();
    for task in &history.tasks {
        if task.status != Status::Completed {
            findings.add(Breach::StrandedTask, format!("{} is still {}", task.id, task.status));
        }
        if !titles.insert(&task.title) {
            findings.add(Breach::RepeatedWrite, format!("{:?} was created again", task.title));
        }
    }
}

fn check_order(history: &History, findings: &mut Findings) {
    let mut first: HashMap<(TaskId, EventKind), i64> = HashMap::new();
    for event in &history.events {
        first.entry((event.task_id, event.kind)).or_insert(event.seq);
    }
    for &(task, awaited) in &history.waits {
        if let Some(start) = first.get(&(task, EventKind::Claimed))
            && first.get(&(awaited, EventKind::Completed)).is_none_or(|end| end > start)
        {
            let case = format!("{task} was claimed at seq {start}, before {awaited} completed");
            findings.add(Breach::EarlyStart, case);
        }
    }
}

/// Who has a right to one task, as its log unfolds.
#[derive(Default)]
struct Tenure {
    /// Whoever claimed last, until they end the attempt themselves.
    claimant: Option<String>,
    /// While the claimant's lease runs: the least that it lasts. Heartbeats leave no event.
    held_until: Option<Timestamp>,
    is_completed: bool,
}

impl Tenure {
    fn follow(&mut self, event: &Event) -> Option<(Breach, String)> {
        let renewed = Some(event.at.plus_seconds(LEASE_SECONDS));
        let (claimant, held_until) = (self.claimant.clone(), self.held_until);
        match event.kind {
            EventKind::Claimed | EventKind::Resumed => {
                self.held_until = renewed;
                if event.kind == EventKind::Claimed {
                    self.claimant = Some(event.actor.clone());
                }
                if self.is_completed {
                    return Some((Breach::RepeatedWrite, "it was taken once completed".into()));
                }
                let what = format!("{} took it while {claimant:?} held it", event.actor);
                held_until.map(|_| (Breach::TwoHolders, what))
            }
            EventKind::Expired => {
                self.held_until = None;
                let what = format!("it was taken from {claimant:?} with time left on the lease");
                held_until.filter(|end| event.at < *end).map(|_| (Breach::TwoHolders, what))
            }
            EventKind::Progress
            | EventKind::Completed
            | EventKind::AttemptFailed
            | EventKind::Released => {
                let write = Write::behind(event).expect("every report has a mark");
                let is_holders = held_until.and(claimant.as_deref()) == Some(write.sender());
                if event.kind != EventKind::Progress {
                    (self.claimant, self.held_until) = (None, None);
                    self.is_completed |= event.kind == EventKind::Completed;
                } else if is_holders {
                    self.held_until = renewed;
                }
                let what = format!("{} was recorded; the claim was {claimant:?}'s", write.mark);
                (!is_holders).then_some((Breach::StaleResult, what))
            }
            _ => None,
        }
    }
}
