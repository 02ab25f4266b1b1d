//! The supported ways to keep an edit: for one field, for a whole add-on, and after a failed
//! update.

mod explain;
mod failed_apply;
mod field;
mod stale_claims;
mod update;

pub use self::explain::{Conflict, Explanation, explain};
pub use self::failed_apply::FailedApply;
pub(super) use self::field::{for_change, for_field};
pub use self::stale_claims::StaleClaims;
pub use self::update::UpdatePlan;
