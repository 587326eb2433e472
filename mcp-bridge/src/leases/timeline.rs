//! Which task the agent was working on at each moment. A transcript is read after the fact, so
//! its messages are matched against this record and not against whatever is held by then.

use profclaw_api::{TaskId, Timestamp};

#[derive(Default)]
pub(crate) struct Timeline {
    marks: Vec<(Timestamp, Mark)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    Working(TaskId),
    Idle,
    /// A turn of the conversation began or ended.
    TurnEdge,
}

/// A place between two marks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(usize);

#[derive(Debug, PartialEq)]
pub(crate) enum Owner {
    /// The task was held then, or was the next that the turn took.
    Task(TaskId),
    /// The turn had let go of this task, and took no other.
    JustEnded(TaskId),
    Nobody,
    /// The turn may yet take a task.
    Undecided,
}

impl Timeline {
    pub(crate) fn mark(&mut self, mark: Mark) {
        self.marks.push((Timestamp::now(), mark));
    }

    pub(crate) fn now(&self) -> Moment {
        Moment(self.marks.len())
    }

    pub(crate) fn at(&self, time: Timestamp) -> Moment {
        Moment(self.marks.partition_point(|(marked, _)| *marked < time))
    }

    pub(crate) fn owner(&self, Moment(index): Moment) -> Owner {
        let mut earlier = self.marks[..index].iter().rev().map(|(_, mark)| *mark);
        if let Some(Mark::Working(id)) = earlier.clone().find(|mark| *mark != Mark::TurnEdge) {
            return Owner::Task(id);
        }
        match self.marks.get(index) {
            None => Owner::Undecided,
            Some((_, Mark::Working(id))) => Owner::Task(*id),
            Some(_) if earlier.next() == Some(Mark::Idle) => earlier
                .find_map(|mark| match mark {
                    Mark::Working(id) => Some(Owner::JustEnded(id)),
                    _ => None,
                })
                .unwrap_or(Owner::Nobody),
            Some(_) => Owner::Nobody,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Mark::*, Owner::*, *};

    #[test]
    fn a_turn_belongs_to_the_tasks_that_it_takes() {
        let (first, second) = (TaskId(1), TaskId(2));
        let steps = [
            (Nobody, TurnEdge),
            (Task(first), Working(first)),
            (Task(first), Idle),
            (Task(second), Working(second)),
            (Task(second), TurnEdge),
            (Task(second), Idle),
            (JustEnded(second), TurnEdge),
            (Nobody, TurnEdge),
        ];
        let mut timeline = Timeline::default();
        steps.iter().for_each(|(_, mark)| timeline.mark(*mark));
        for (index, (owner_before_mark, _)) in steps.iter().enumerate() {
            assert_eq!(timeline.owner(Moment(index)), *owner_before_mark, "moment {index}");
        }
        assert_eq!(timeline.owner(timeline.now()), Undecided);
    }
}
