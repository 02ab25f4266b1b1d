// The body of a function that uses the report's page as a reader would, and returns what it saw.

const shown = (selector) =>
  [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
const texts = (selector) => shown(selector).map((element) => element.textContent);
const background = () => getComputedStyle(document.body).backgroundColor;

function choose(id, value) {
  const control = document.getElementById(id);
  control.value = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
}

// As long as the names that `aws eks update-kubeconfig` gives.
document.querySelector("#cluster :last-child").text = "arn:aws:eks:eu-west-1:111122223333:cluster/production";

const seen = {
  title: document.title,
  injected: shown("img, #injected").length,
  users: texts(".user").sort(),
  inDiff: texts(".drift .added").some((text) => text.includes("<img")),
  loaded: performance.getEntriesByType("resource").length,
  bars: shown("rect.blocking").some((bar) => bar.height.baseVal.value > 0),
  overflows: document.body.scrollWidth > document.body.clientWidth,
  runsOffItsCard: shown("section, section div").filter((card) => card.scrollWidth > card.clientWidth).length,
};

const sortedBy = (title) => {
  shown("#overview button").find((button) => button.textContent === title).click();
  return texts("#overview a");
};
seen.worstFirst = texts("#overview a");
seen.byName = sortedBy("Cluster");
seen.reversed = sortedBy("Cluster");
seen.byBlocked = sortedBy("Blocked");
shown("#overview a")[0].click();
seen.leadsTo = document.querySelector(":target h2").textContent;

choose("rule", "aws-auth-lockout");
seen.byRule = [texts(".user"), shown("figure").map((figure) => figure.dataset.chart)];

choose("rule", "");
choose("search", "ALICE");
seen.bySearch = texts(".user");

choose("cluster", "2");
seen.byCluster = texts("h2");

const firstBackground = background();
document.getElementById("theme").click();
seen.themed = background() !== firstBackground;

return seen;
