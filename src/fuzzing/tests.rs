//! The same properties on seeded mutations of the fuzzer's seeds.

use fastrand::Rng;

use crate::fuzzing;

#[test]
fn mangled_input_keeps_every_readers_properties() {
    let readers = [
        ("review", fuzzing::review as fn(&[u8])),
        ("fields", fuzzing::fields),
        ("aws-auth", fuzzing::aws_auth),
        ("patterns", fuzzing::patterns),
        ("policy", fuzzing::policy),
    ];
    for (name, reader) in readers {
        for file in std::fs::read_dir(format!(
            "{}/tests/fuzz/seeds/{name}",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap()
        {
            let (seed, mut rng) = (
                std::fs::read(file.unwrap().path()).unwrap(),
                Rng::with_seed(7),
            );
            reader(&seed);
            for _ in 0..1000 {
                let mut bytes = seed.clone();
                let [to, from] = [(); 2]
                    .map(|()| rng.usize(..seed.len()))
                    .map(|start| start..(start + rng.usize(..6)).min(seed.len()));
                bytes.splice(to, seed[from].iter().copied());
                reader(&bytes);
            }
        }
    }
}
