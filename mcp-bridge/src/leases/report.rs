//! The operations that carry a lease token.

use profclaw_api::{
    Operation, TaskId,
    operations::{
        people::AskQuestion,
        work::{CompleteTask, FailTask, ReleaseTask, ReportProgress},
    },
};

pub(crate) trait Report: Operation<Target = TaskId> {
    const PURPOSE: Purpose;

    fn sign(input: &mut Self::Input, token: Option<String>);
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Continue,
    Finish,
    /// Unlike the others, no reason to claim a task.
    Release,
}

macro_rules! reports {
    ($($operation:ty => $purpose:ident),*) => {$(
        impl Report for $operation {
            const PURPOSE: Purpose = Purpose::$purpose;

            fn sign(input: &mut Self::Input, token: Option<String>) {
                input.lease_token = token;
            }
        }
    )*};
}

reports! {
    ReportProgress => Continue,
    AskQuestion => Continue,
    CompleteTask => Finish,
    FailTask => Finish,
    ReleaseTask => Release
}
