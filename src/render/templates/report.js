"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const chosen = (id) => document.getElementById(id)?.value ?? "";

function filter() {
  const [cluster, rule, search] = [chosen("cluster"), chosen("rule"), chosen("search").toLowerCase()];
  for (const article of all("article")) {
    article.hidden = cluster !== "" && article.dataset.cluster !== cluster;
    const charts = all("[data-chart]", article);
    charts.forEach((chart) => (chart.hidden = chart.dataset.chart !== rule));
    all(".no-chart", article).forEach((note) => (note.hidden = charts.some((chart) => !chart.hidden)));
  }
  for (const row of all("[data-rule], [data-search]")) {
    const otherRule = rule !== "" && "rule" in row.dataset && row.dataset.rule !== rule;
    row.hidden = otherRule || ("search" in row.dataset && !row.textContent.toLowerCase().includes(search));
  }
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
