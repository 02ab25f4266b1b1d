//! Many named stories on one control plane, which takes too long to start for each to have its own.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::lab::Lab;

/// A test that sets its own scene on a stage that others use too.
pub struct Story<Stage = Lab> {
    pub name: &'static str,
    pub run: fn(&Stage),
}

impl<Stage> Story<Stage> {
    /// The name of the story's function, without its module.
    fn short_name(&self) -> &'static str {
        self.name.rsplit(':').next().unwrap().trim()
    }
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
/// stop the rest: all failures are reported at the end, by name. With the environment variable
/// `STORY`, only the story of that name is played.
#[track_caller]
pub fn play<Stage>(stories: &[Story<Stage>], perform: impl FnMut(fn(&Stage))) {
    play_selected(stories, std::env::var("STORY").ok().as_deref(), perform);
}

#[track_caller]
fn play_selected<Stage>(
    stories: &[Story<Stage>],
    only: Option<&str>,
    mut perform: impl FnMut(fn(&Stage)),
) {
    let names: Vec<_> = stories.iter().map(Story::short_name).collect();
    let is_selected = |story: &&Story<Stage>| only.is_none_or(|name| name == story.short_name());
    let selected: Vec<_> = stories.iter().filter(is_selected).collect();
    assert!(
        !selected.is_empty(),
        "there is no story to play among {names:?}"
    );
    let mut failures = Vec::new();
    for story in &selected {
        println!("story {}", story.name);
        if let Some(message) = failure_of(|| perform(story.run)) {
            failures.push(format!("--- {}\n{message}", story.short_name()));
        }
    }
    assert!(
        failures.is_empty(),
        "{} of {} stories failed:\n{}\nTo play one alone: STORY=NAME cargo test --test cluster {}",
        failures.len(),
        selected.len(),
        failures.join("\n"),
        std::thread::current().name().unwrap_or_default()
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

    fn play_with_resets(
        diary: &Diary,
        only: Option<&str>,
        stories: &[Story<Diary>],
    ) -> Option<String> {
        failure_of(|| {
            play_selected(stories, only, |story| {
                diary.borrow_mut().push("reset");
                story(diary);
            })
        })
    }

    #[test]
    fn every_story_is_played_after_a_reset_and_every_failure_is_named() {
        let diary = Diary::default();
        let report = play_with_resets(&diary, None, stories![fails, passes, fails_too]);
        assert_eq!(
            diary.take(),
            ["reset", "fails", "reset", "passes", "reset", "fails too"]
        );
        assert_eq!(
            report.unwrap(),
            "2 of 3 stories failed:\n\
             --- fails\na plain message\n\
             --- fails_too\na message after 6 entries\n\
             To play one alone: STORY=NAME cargo test --test cluster \
             story::tests::every_story_is_played_after_a_reset_and_every_failure_is_named"
        );
    }

    #[test]
    fn stories_that_all_pass_are_a_pass() {
        let report = play_with_resets(&Diary::default(), None, stories![passes, passes]);
        assert_eq!(report, None);
    }

    #[test]
    fn one_story_is_played_by_its_name() {
        let diary = Diary::default();
        let report = play_with_resets(&diary, Some("passes"), stories![fails, self::passes]);
        assert_eq!((report, diary.take()), (None, vec!["reset", "passes"]));
    }

    #[test]
    fn a_name_that_no_story_has_is_a_failure() {
        let report = play_with_resets(&Diary::default(), Some("pass"), stories![passes]);
        assert_eq!(
            report.unwrap(),
            r#"there is no story to play among ["passes"]"#
        );
    }
}
