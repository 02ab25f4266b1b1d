//! `fix`: the update that keeps an add-on's edits, and the create that adopts a self-managed add-on.

mod adopt;
mod update;

pub(super) use self::adopt::missing_from;
pub use self::adopt::{
    AdoptionEffect, AdoptionPlan, NoAdoption, list_main_images, objects_to_adopt,
};
pub use self::update::{Handling, ReplacedValue, UpdatePlan, UpdateRequest};
