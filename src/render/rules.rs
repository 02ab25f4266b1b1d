//! What each rule is for, for tools that show a rule apart from its findings.

use crate::policy::rule::Rule;

/// One rule in words.
pub struct RuleDescription {
    pub title: &'static str,
    /// What goes wrong.
    pub reason: &'static str,
    /// What to do.
    pub help: &'static str,
}

pub fn describe(rule: Rule) -> RuleDescription {
    let (title, reason, help) = match rule {
        Rule::OwnedField => (
            "A field that has an owner was edited",
            "The owner's next update conflicts with the edit, or silently undoes it.",
            "Make the change in the owner's source or configuration, as the finding's fix says.",
        ),
        Rule::OwnedObject => (
            "An object that has an owner is deleted",
            "What it provides stops until the owner applies it again.",
            "Remove it through its owner. To restart pods, use `kubectl rollout restart`.",
        ),
        Rule::OwnershipTamper => (
            "The record of who owns an object's fields was changed",
            "Once managedFields are stripped, the owner's next update conflicts on all that \
             it changes.",
            "Save any hand edits in the owner's source, then have the owner apply once by force.",
        ),
        Rule::SharedField => (
            "A second manager holds a field with the owner's value",
            "Nothing fails now, but the owner's next change to the field does.",
            "Drop the second manager's claim, as the finding's fix says.",
        ),
        Rule::UnmanagedSetting => (
            "A field was set by hand, although the add-on has a configuration key for it",
            "EKS does not know of the setting, and an update that sets the field conflicts \
             with it.",
            "Move the setting into the configuration values, which `fieldguard fix ADDON` prints.",
        ),
        Rule::WorkloadOverride => (
            "An add-on's pods get a node selector, affinity or command by hand",
            "The pods may stop on some nodes or on all, and no update removes the field.",
            "Remove it if it is a slip. If it is meant, add its path to `ignore` in the policy.",
        ),
        Rule::Replicas => (
            "The replica count of an owned workload was changed",
            "The owner's next update may conflict with it, and a count of zero stops every pod.",
            "Set the count in the owner's source, or leave it to an autoscaler.",
        ),
        Rule::AwsAuthInvalid => (
            "The authenticator misreads aws-auth",
            "Mappings are lost or changed with no error, so nodes or people cannot sign in.",
            "Mend the line that is named, and check the file with `fieldguard aws-auth lint`.",
        ),
        Rule::AwsAuthLockout => (
            "A write to aws-auth locks out the nodes, the writer or every administrator",
            "Nodes fall off the cluster, or nobody is left who can undo the write.",
            "Keep the mapping, or first give the role an access entry.",
        ),
        Rule::AwsAuthProtected => (
            "A protected mapping is dropped or weakened",
            "The policy lists the role as one that must keep its access.",
            "Keep the mapping, or first take the role out of `awsAuth.protect`.",
        ),
        Rule::AwsAuthEntry => (
            "A mapping that someone else added is dropped or weakened",
            "The writer's source lacks it, so nodes or people lose access unnoticed.",
            "Add the mapping to the source that writes aws-auth.",
        ),
        Rule::AwsAuthKey => (
            "A key of aws-auth is written by someone other than its owner",
            "The owner's next run overwrites the change.",
            "Make the change in the owner's source.",
        ),
        Rule::AwsAuthReserved => (
            "A mapping has the username of EKS or of a built-in controller",
            "Writes under such a name are never checked.",
            "Give the mapping a username with a prefix of your own.",
        ),
        Rule::AwsAuthSuspect => (
            "A mapping is valid, but probably not what was meant",
            "It gives nobody access, or other access than its author expects.",
            "Check the entry that is named, with `fieldguard aws-auth lint`.",
        ),
        Rule::UnlockInvalid => (
            "An unlock or a release has no effect",
            "It is malformed, or ends further ahead than the policy allows.",
            "Set it with `fieldguard unlock` or `fieldguard release`.",
        ),
        Rule::AddonUpdate => (
            "A planned change to an add-on would fail, or lose something",
            "EKS fails with ConfigurationConflict on a field that was edited by hand, or \
             overwrites the edit.",
            "Put the values that `fieldguard check` prints into the add-on's resource.",
        ),
    };
    RuleDescription {
        title,
        reason,
        help,
    }
}
