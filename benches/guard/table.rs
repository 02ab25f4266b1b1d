//! Markdown tables, printed a row at a time.

use std::borrow::Borrow;

pub fn print_head(columns: &[&str]) {
    print_row(columns);
    print_row(&vec!["---"; columns.len()]);
}

pub fn print_row(cells: &[impl Borrow<str>]) {
    println!("| {} |", cells.join(" | "));
}
