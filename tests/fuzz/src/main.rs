//! Fuzzes the reader that FUZZ_READER names.
#![no_main]

use std::sync::LazyLock;

use fieldguard::tests::fuzzing;

static READER: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    // The fuzzer aborts on any panic. The YAML parser's one known panic is caught by its caller, as
    // in production.
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.payload_as_str() != Some("TODO: What is expected here?") {
            abort(panic);
        }
    }));
    match std::env::var("FUZZ_READER").as_deref() {
        Ok("review") => fuzzing::review,
        Ok("fields") => fuzzing::fields,
        Ok("aws-auth") => fuzzing::aws_auth,
        Ok("patterns") => fuzzing::patterns,
        Ok("policy") => fuzzing::policy,
        Ok("plan" | "template") => fuzzing::changes,
        Ok("audit-log") => fuzzing::audit_log,
        Ok("conflict") => fuzzing::conflict_message,
        _ => panic!("set FUZZ_READER to the name of a folder in seeds"),
    }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| READER(bytes));
