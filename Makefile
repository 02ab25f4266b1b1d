PREFIX ?= $(HOME)/.cargo
# Seconds for each of the nine readers.
FUZZ_SECONDS ?= 600
TOOLS := $(or $(FIELDGUARD_TOOLS),target/tools)

.PHONY: demo test lint docs screenshot bench fuzz install

demo:
	tests/install-tools control-plane
	cargo build --locked --bin fieldguard --example demo
	cargo run --locked --quiet --example demo

test:
	tests/install-tools control-plane test
	cargo test --locked
	cargo rustc --locked --bin fieldguard -- -C target-feature=+crt-static -C strip=symbols
	cp "$${CARGO_TARGET_DIR:-target}/debug/fieldguard" "$(TOOLS)/fieldguard-static"
	cargo test --locked --test cluster -- --test-threads=2
	cargo test --locked --test packages -- --test-threads=1

lint:
	tests/install-tools lint
	cargo fmt --check
	rustfmt --check --edition 2024 tests/fuzz/src/main.rs
	"$(TOOLS)/actionlint" .github/workflows/*.yaml tests/fixtures/uses-the-action.yaml
	"$(TOOLS)/cargo-deny" --locked check licenses bans sources
	cargo check --locked
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --test cluster --test packages -- -D warnings

# The two pages that are made from the source: the chart's README and the command reference.
docs:
	tests/install-tools docs
	"$(TOOLS)/helm-docs" --sort-values-order=file --chart-search-root charts
	INSTA_UPDATE=always cargo test --locked --test offline reference

screenshot:
	tests/install-tools control-plane browser
	cargo build --locked --bin fieldguard --example screenshot
	cargo run --locked --quiet --example screenshot

# Measures the binary as the image has it: static, and with the image's profile. It needs glibc 2.36.
# make bench ONLY="cost api" runs some parts: size, cost, api, registration, scaling, ledger, churn, scale, abuse, soak, inputs, audit.
bench:
	tests/install-tools control-plane bench
	RUSTFLAGS="-C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs" \
		cargo bench --locked --profile image --target host-tuple --bench guard -- $(ONLY)

fuzz:
	tests/fuzz/run $(FUZZ_SECONDS)

install:
	cargo install --locked --path . --root $(PREFIX)
	ln -sf fieldguard $(PREFIX)/bin/kubectl-fieldguard
