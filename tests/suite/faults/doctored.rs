//! The checker, on a sound history and on copies of it that each break one promise.

use profclaw_api::{TaskId, Timestamp, event::Event, task::Status};
use serde_json::{from_value, json};

use super::{
    checker::{Breach, check},
    history::{History, Write},
};

/// The second at which it happened, the task, the event's type, and its actor or text.
type Step = (u32, u32, &'static str, &'static str);

/// Task 2 waits for task 1, which passes from `a` to `b` when a lease runs out.
const SOUND: [Step; 14] = [
    (0, 1, "created", "First"),
    (0, 2, "created", "Second"),
    (0, 1, "claimed", "a"),
    (1, 1, "progress", "a#1"),
    (2, 1, "expired", "system"),
    (3, 1, "claimed", "b"),
    (4, 1, "expired", "system"),
    (5, 1, "resumed", "b"),
    (5, 1, "completed", "b#2"),
    (6, 2, "claimed", "a"),
    (6, 2, "attempt_failed", "a#3"),
    (8, 2, "claimed", "b"),
    (8, 2, "progress", "b#4"),
    (8, 2, "completed", "b#5"),
];

fn id(number: u32) -> TaskId {
    from_value(json!(number)).unwrap()
}

/// A history in which every step was acknowledged, and the tasks agree with the log.
fn history(steps: &[Step]) -> History {
    let start = Timestamp::now();
    let mut history = History { waits: vec![(id(2), id(1))], ..History::default() };
    for (seq, &(second, task, kind, text)) in steps.iter().enumerate() {
        let error = json!({"code": "agent_failed", "message": text});
        let event: Event = from_value(json!({
            "seq": seq, "type": format!("task.{kind}"), "taskId": task, "project": "default",
            "at": start.plus_seconds(second), "actor": text, "source": "api",
            "data": {"title": text, "message": text, "output": text, "error": error},
        }))
        .unwrap();
        if kind == "created" {
            let outcome = json!({"id": task, "title": text, "status": "queued"});
            history.tasks.push(from_value(outcome).unwrap());
        } else if kind == "completed" {
            let outcome = &mut history.tasks[task as usize - 1];
            outcome.status = Status::Completed;
            outcome.result = from_value(json!({"success": true, "output": text})).unwrap();
        }
        history.acknowledged.extend(Write::behind(&event));
        history.events.push(event);
    }
    history
}

fn breaches(history: &History) -> Vec<Breach> {
    check(history).0.into_keys().collect()
}

fn breaches_after(doctor: impl FnOnce(&mut Vec<Step>)) -> Vec<Breach> {
    let mut steps = SOUND.to_vec();
    doctor(&mut steps);
    breaches(&history(&steps))
}

#[test]
fn a_sound_history_passes_even_if_no_reply_arrived() {
    let mut history = history(&SOUND);
    assert_eq!(breaches(&history), []);
    history.acknowledged.clear();
    assert_eq!(breaches(&history), []);
}

#[test]
fn a_lost_write_is_caught() {
    let doctors: [fn(&mut History); 4] = [
        |history| _ = history.events.remove(3),
        |history| _ = history.tasks.pop(),
        |history| history.tasks[0].result = None,
        |history| history.acknowledged.push(history.acknowledged[2].clone()),
    ];
    for doctor in doctors {
        let mut history = history(&SOUND);
        doctor(&mut history);
        assert_eq!(breaches(&history), [Breach::LostWrite]);
    }
}

#[test]
fn two_holders_are_caught() {
    assert_eq!(breaches_after(|steps| _ = steps.remove(4)), [Breach::TwoHolders]);
    assert_eq!(breaches_after(|steps| steps[4].0 = 1), [Breach::TwoHolders]);
}

#[test]
fn a_stale_result_is_caught() {
    assert_eq!(breaches_after(|steps| steps[8].3 = "a#2"), [Breach::StaleResult]);
    assert_eq!(breaches_after(|steps| steps[12].3 = "a#4"), [Breach::StaleResult]);
    assert_eq!(breaches_after(|steps| steps.push(SOUND[13])), [Breach::StaleResult]);
}

#[test]
fn an_early_start_is_caught() {
    assert_eq!(breaches_after(|steps| steps.swap(8, 9)), [Breach::EarlyStart]);
}

#[test]
fn a_stranded_task_is_caught() {
    assert_eq!(breaches_after(|steps| _ = steps.pop()), [Breach::StrandedTask]);
}

#[test]
fn a_repeated_write_is_caught() {
    assert_eq!(breaches_after(|steps| steps[1].3 = "First"), [Breach::RepeatedWrite]);
    assert_eq!(breaches_after(|steps| steps.push(SOUND[11])), [Breach::RepeatedWrite]);
}
