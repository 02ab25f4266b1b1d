//! The same properties on seeded mutations of the fuzzer's seeds.

use fastrand::Rng;

const MUTATIONS: usize = 1000;

/// Replaces a few bytes with a few from elsewhere in the seed.
fn mutate(seed: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut short_range = || {
        let start = rng.usize(..seed.len());
        start..(start + rng.usize(..6)).min(seed.len())
    };
    let replaced = short_range();
    let copied = short_range();
    let mut bytes = seed.to_vec();
    bytes.splice(replaced, seed[copied].iter().copied());
    bytes
}

fn check_mutations(folder: &str, reader: fn(&[u8])) {
    let folder = format!("{}/tests/fuzz/seeds/{folder}", env!("CARGO_MANIFEST_DIR"));
    for file in std::fs::read_dir(folder).unwrap() {
        let seed = std::fs::read(file.unwrap().path()).unwrap();
        let mut rng = Rng::with_seed(7);
        reader(&seed);
        for _ in 0..MUTATIONS {
            reader(&mutate(&seed, &mut rng));
        }
    }
}

#[test]
fn mangled_reviews() {
    check_mutations("review", super::review);
}

#[test]
fn mangled_field_sets() {
    check_mutations("fields", super::fields);
}

#[test]
fn mangled_aws_auth() {
    check_mutations("aws-auth", super::aws_auth);
}

#[test]
fn mangled_patterns() {
    check_mutations("patterns", super::patterns);
}

#[test]
fn mangled_policies() {
    check_mutations("policy", super::policy);
}

#[test]
fn mangled_plans() {
    check_mutations("plan", super::changes);
}

#[test]
fn mangled_templates_and_manifests() {
    check_mutations("template", super::changes);
}

#[test]
fn mangled_audit_logs() {
    check_mutations("audit-log", super::audit_log);
}

#[test]
fn mangled_conflict_messages() {
    check_mutations("conflict", super::conflict_message);
}
