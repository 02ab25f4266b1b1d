//! Short names for the contexts that `aws eks update-kubeconfig` and eksctl make.

use std::collections::HashMap;

/// The shortest name of each context that no other context has.
pub fn shorten(contexts: &[&str]) -> Vec<String> {
    let choices: Vec<_> = contexts.iter().map(|context| list_names(context)).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for name in choices.iter().flatten() {
        *uses.entry(name).or_default() += 1;
    }
    let pick = |(names, context): (&Vec<String>, &&str)| {
        let unique = names.iter().find(|name| uses[name.as_str()] == 1);
        unique.map_or(*context, String::as_str).to_owned()
    };
    choices.iter().zip(contexts).map(pick).collect()
}

/// The shortest first.
fn list_names(context: &str) -> Vec<String> {
    if let ["arn", _, "eks", region, account, resource] = context.split(':').collect::<Vec<_>>()[..]
        && let Some(name) = resource.strip_prefix("cluster/")
    {
        return vec![
            name.to_owned(),
            format!("{name} ({region})"),
            format!("{name} ({account}, {region})"),
        ];
    }
    let of_eksctl = context
        .strip_suffix(".eksctl.io")
        .and_then(|rest| rest.rsplit('@').next()?.rsplit_once('.'));
    match of_eksctl {
        Some((name, region)) => vec![name.to_owned(), format!("{name} ({region})")],
        None => vec![context.to_owned()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_as_short_as_can_be_told_from_the_others() {
        let contexts = [
            "arn:aws:eks:eu-west-1:111122223333:cluster/dev",
            "arn:aws:eks:eu-west-1:111122223333:cluster/prod",
            "arn:aws:eks:eu-west-1:444455556666:cluster/prod",
            "arn:aws:eks:us-east-1:111122223333:cluster/prod",
            "ann@example.com@stage.eu-west-1.eksctl.io",
            "lab",
        ];
        let expected = [
            "dev",
            "prod (111122223333, eu-west-1)",
            "prod (444455556666, eu-west-1)",
            "prod (us-east-1)",
            "stage",
            "lab",
        ];
        assert_eq!(shorten(&contexts), expected);
    }
}
