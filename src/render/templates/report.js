"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const chosen = (id) => document.getElementById(id)?.value ?? "";

function filter() {
  const [cluster, rule, search] = [chosen("cluster"), chosen("rule"), chosen("search").toLowerCase()];
  all("#overview").forEach((overview) => (overview.hidden = cluster !== ""));
  for (const article of all("article")) {
    article.hidden = cluster !== "" && article.dataset.cluster !== cluster;
    const charts = all("[data-chart]", article);
    charts.forEach((chart) => (chart.hidden = chart.dataset.chart !== rule));
    all(".no-chart", article).forEach((note) => (note.hidden = charts.some((chart) => !chart.hidden)));
  }
  for (const row of all("[data-rule], [data-search]")) {
    const otherRule = rule !== "" && "rule" in row.dataset && !row.dataset.rule.split(" ").includes(rule);
    // The table of clusters names one caller, and has the rest in the attribute.
    const text = `${row.textContent} ${row.dataset.search}`.toLowerCase();
    row.hidden = otherRule || ("search" in row.dataset && !text.includes(search));
  }
}

// A second click on a heading reverses the order. Rows that tie stay with the worst first.
const worstFirst = all("#overview tbody tr");
function sortBy(button) {
  const heading = button.parentElement;
  const reversed = { ascending: "descending", descending: "ascending" }[heading.getAttribute("aria-sort")];
  const direction = reversed ?? button.dataset.first ?? "ascending";
  all("#overview th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", direction);
  const keyOf = (row) => row.cells[heading.cellIndex].dataset.order ?? row.cells[heading.cellIndex].textContent;
  const { compare } = new Intl.Collator("en", { numeric: true });
  const sign = direction === "ascending" ? 1 : -1;
  const sorted = [...worstFirst].sort((a, b) => sign * compare(keyOf(a), keyOf(b)));
  document.querySelector("#overview tbody").append(...sorted);
  document.getElementById("order").textContent = `by ${button.textContent.toLowerCase()}`;
}
all("#overview th button").forEach((button) => button.addEventListener("click", () => sortBy(button)));
for (const link of all('a[href="#overview"]')) {
  link.addEventListener("click", () => {
    document.getElementById("cluster").value = "";
    filter();
  });
}

document.getElementById("filters").addEventListener("input", filter);
document.getElementById("filters").addEventListener("submit", (event) => event.preventDefault());
document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
for (const button of all(".copy")) {
  button.addEventListener("click", () => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    navigator.clipboard?.writeText(text.textContent).then(() => (button.textContent = "Copied"), () => {});
  });
}
