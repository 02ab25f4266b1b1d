//! Many named stories on one control plane, which takes too long to start for each to have its own.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::lab::Lab;

/// A test that sets its own scene on a stage that others use too.
pub struct Story<Stage = Lab> {
    pub name: &'static str,
    pub run: fn(&Stage),
}

// Deriving would ask the same of the stage.
impl<Stage> Clone for Story<Stage> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

/// A list of functions as stories, each under its function's name.
macro_rules! stories {
    ($($function:path),+ $(,)?) => {
        &[$($crate::story::Story { name: stringify!($function), run: $function }),+]
    };
}
pub(crate) use stories;

/// Plays each story on the lab, with no guard, ledger or edit left from the one before.
#[track_caller]
pub fn play_on(lab: &Lab, stories: &[Story]) {
    play(stories, |story| {
        lab.wipe();
        story(lab);
    });
}

/// Hands each story to `perform`, which clears the stage and runs it. A story that fails does not
/// stop the rest: all failures are reported at the end, by name.
#[track_caller]
pub fn play<Stage>(stories: &[Story<Stage>], mut perform: impl FnMut(fn(&Stage))) {
    assert!(!stories.is_empty(), "there is no story to play");
    let mut failures = Vec::new();
    for story in stories {
        println!("story {}", story.name);
        if let Some(message) = failure_of(|| perform(story.run)) {
            failures.push(format!("--- {}\n{message}", story.name));
        }
    }
    assert!(
        failures.is_empty(),
        "{} of {} stories failed:\n{}",
        failures.len(),
        stories.len(),
        failures.join("\n")
    );
}

/// The message with which `action` panics, if it does.
pub fn failure_of<Ignored>(action: impl FnOnce() -> Ignored) -> Option<String> {
    let panic = catch_unwind(AssertUnwindSafe(action)).err()?;
    Some(message_of(&*panic))
}

fn message_of(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let literal = panic.downcast_ref::<&str>().copied();
    formatted.or(literal).unwrap_or("(no message)").to_owned()
}

mod tests {
    use std::cell::RefCell;

    use super::*;

    /// What has happened on the stage, in order.
    type Diary = RefCell<Vec<&'static str>>;

    fn passes(diary: &Diary) {
        diary.borrow_mut().push("passes");
    }

    fn fails(diary: &Diary) {
        diary.borrow_mut().push("fails");
        panic!("a plain message");
    }

    fn fails_too(diary: &Diary) {
        diary.borrow_mut().push("fails too");
        panic!("a message after {} entries", diary.borrow().len());
    }

    fn play_with_resets(diary: &Diary, stories: &[Story<Diary>]) -> Option<String> {
        failure_of(|| {
            play(stories, |story| {
                diary.borrow_mut().push("reset");
                story(diary);
            })
        })
    }

    #[test]
    fn every_story_is_played_after_a_reset_and_every_failure_is_named() {
        let diary = Diary::default();
        let report = play_with_resets(&diary, stories![fails, passes, fails_too]);
        assert_eq!(
            diary.take(),
            ["reset", "fails", "reset", "passes", "reset", "fails too"]
        );
        assert_eq!(
            report.unwrap(),
            "2 of 3 stories failed:\n\
             --- fails\na plain message\n\
             --- fails_too\na message after 6 entries"
        );
    }

    #[test]
    fn stories_that_all_pass_are_a_pass() {
        let report = play_with_resets(&Diary::default(), stories![passes, passes]);
        assert_eq!(report, None);
    }

    #[test]
    fn no_stories_are_a_failure() {
        let report = play_with_resets(&Diary::default(), &[]);
        assert_eq!(report.unwrap(), "there is no story to play");
    }
}
