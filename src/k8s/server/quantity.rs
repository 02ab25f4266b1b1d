//! The one spelling in which the API server stores a quantity, such as `100m` for `0.1`.

const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// Amounts are counted in billionths, the smallest unit that there is.
const DECIMALS: usize = 9;
const ONE: u128 = 1_000_000_000;

/// None if it is no quantity, or has a sign or an exponent. Those are left as they are written.
pub fn canonical(text: &str) -> Option<String> {
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if number.is_empty() || fraction.len() > DECIMALS {
        return None;
    }
    let billionths: u128 = format!("{whole}{fraction:0<DECIMALS$}").parse().ok()?;
    if billionths == 0 {
        return Some("0".to_owned());
    }
    let power_among = |suffixes: &[&str]| {
        let position = suffixes.iter().position(|known| *known == suffix)?;
        u32::try_from(position).ok()
    };
    if let Some(power) = power_among(&DECIMAL_SUFFIXES) {
        let amount = billionths.checked_mul(1000_u128.pow(power))?.div_ceil(ONE);
        return Some(in_largest_unit(amount, 1000, &DECIMAL_SUFFIXES));
    }
    let amount = billionths.checked_mul(1024_u128.pow(power_among(&BINARY_SUFFIXES)?))?;
    Some(if amount.is_multiple_of(ONE) && amount / ONE >= 1024 {
        in_largest_unit(amount / ONE, 1024, &BINARY_SUFFIXES)
    } else {
        in_largest_unit(amount, 1000, &DECIMAL_SUFFIXES)
    })
}

/// The largest that needs no fraction.
fn in_largest_unit(mut amount: u128, step: u128, suffixes: &[&str]) -> String {
    let mut unit = 0;
    while amount.is_multiple_of(step) && unit + 1 < suffixes.len() {
        amount /= step;
        unit += 1;
    }
    format!("{amount}{}", suffixes[unit])
}
