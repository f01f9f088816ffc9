// The page is drawn from its address alone, so that Back, a reload and a shared link all show the same.
const PAGE_SIZE = 25;
const limitOf = (name) => Math.max(Math.floor(state.get(name)) || 0, PAGE_SIZE);
// Drawing is what takes time, so a long list comes in parts. A short remainder is not worth a click.
const firstPart = (list, limit) => (list.length <= 2 * limit ? list : list.slice(0, limit));

function replaceRows(table, families, rowsOf) {
  const groups = families.map((family) => {
    const group = element("tbody");
    group.append(...family.flatMap(rowsOf));
    return group;
  });
  for (const old of [...table.tBodies]) old.remove();
  table.append(...groups);
}

function showRanked(ranked) {
  const families = inFamilies(ranked);
  const part = firstPart(families, limitOf("rows"));
  replaceRows(find("#ranking"), isHeatMap() ? [] : part, rankingRows);
  replaceRows(find("#heat-map table"), isHeatMap() ? part : [], heatRows);
  find("#ranking").hidden = find("#ranking-legend").hidden = isHeatMap();
  find("#heat-map").hidden = find("#heat-legend").hidden = !isHeatMap();
  find("#nothing").hidden = ranked.length > 0;
  find("#more").hidden = part.length === families.length;
  find("#count").textContent = `${part.flat().length.toLocaleString("en")} of ${ranked.length.toLocaleString("en")} shown`;
}

function showUnranked(unranked) {
  const part = firstPart(unranked, limitOf("unranked"));
  replaceRows(find("#unranked table"), [part], (skill) => [filled("unranked-row", skill)]);
  find("#unranked").hidden = unranked.length === 0;
  find("#more-unranked").hidden = part.length === unranked.length;
}

// Each count is of the rows that its button opens.
function showTally() {
  const model = modelIndex();
  const matching = matchingSkills(Object.keys(FACETS).filter((name) => name !== "evidence"));
  const byEvidence = Map.groupBy(matching, (skill) => FACETS.evidence(skill, model)[0]);
  for (const button of findAll(".tally button")) {
    find("b", button).textContent = (byEvidence.get(button.value)?.length ?? 0).toLocaleString("en");
    button.ariaPressed = button.value === state.get("evidence");
  }
}

function showControls() {
  const { key, order } = sorting();
  const unknown = Object.keys(FACETS).filter(isUnknown);
  for (const field of findAll(".filters [name]")) field.value = unknown.includes(field.name) ? "" : (state.get(field.name) ?? "");
  for (const button of findAll("[data-sort]")) button.parentNode.ariaSort = button.dataset.sort === key ? order : null;
  for (const button of findAll("[data-view]")) button.ariaPressed = button.dataset.view === (isHeatMap() ? "models" : "");
  find("#clear").hidden = !FILTERS.some((name) => state.get(name));
  find("#unknown").hidden = !unknown.length;
  find("#unknown").textContent = unknown.map((name) => `This leaderboard has no ${name} "${state.get(name)}", so that filter is ignored.`).join(" ");
}

function show() {
  const matching = matchingSkills();
  showRanked(matching.filter((skill) => skill.isRanked));
  showUnranked(matching.filter((skill) => !skill.isRanked));
  showTally();
  showControls();
}

// A step is what Back undoes.
function remember(values, { isStep = true, isTyping = false } = {}) {
  for (const [name, value] of Object.entries(values)) {
    state.delete(name);
    for (const item of [value].flat().filter(Boolean)) state.append(name, item);
  }
  const continues = !isStep || (isTyping && history.state?.isTyping);
  history[continues ? "replaceState" : "pushState"]({ isTyping }, "", state.size ? `?${state}` : location.pathname);
}

// A new order or filter starts from its first rows again, which keeps it quick however many were showing.
function change(values, options) {
  remember({ ...values, rows: null, unranked: null }, options);
  show();
}

function sortBy(key) {
  const reversed = sorting().order === "ascending" ? "descending" : "ascending";
  change({ sort: key, order: sorting().key === key ? reversed : null });
}

function showView(view) {
  const isInBoth = ["rank", "skill"].includes(sorting().key);
  if (view !== (isHeatMap() ? "models" : "")) change(isInBoth ? { view } : { view, sort: null, order: null });
}

function showMore(parameter, names) {
  const before = findAll(names).length;
  remember({ [parameter]: 4 * limitOf(parameter) }, { isStep: false });
  show();
  findAll(names)[before]?.focus();
}

// The report's way back is given this page's state as it is when the link is followed.
function addWayBack({ target }) {
  const link = target.closest?.("a[data-link][href]");
  if (!link) return;
  const address = new URL(link.href);
  if (state.size) address.searchParams.set("from", state);
  else address.searchParams.delete("from");
  link.href = address;
}

find(".filters").oninput = ({ target }) => change({ [target.name]: target.value }, { isTyping: target.name === "q" });
find("#clear").onclick = () => {
  change(Object.fromEntries(FILTERS.map((name) => [name, null])));
  find("[name=q]").focus();
};
find("#more").onclick = () => showMore("rows", "#ranking .name, #heat-map .name");
find("#more-unranked button").onclick = () => showMore("unranked", "#unranked .name");
for (const button of findAll(".tally button")) {
  button.onclick = () => change({ evidence: state.get("evidence") === button.value ? null : button.value });
}
for (const button of findAll("[data-sort]")) button.onclick = () => sortBy(button.dataset.sort);
for (const button of findAll("[data-view]")) button.onclick = () => showView(button.dataset.view);
for (const kind of ["click", "auxclick", "contextmenu"]) addEventListener(kind, addWayBack);
addEventListener("popstate", () => {
  const asked = new URLSearchParams(location.search);
  if (`${asked}` === `${state}`) return;
  state = asked;
  show();
});
// A browser restores the fields' old values after this script has set them.
addEventListener("pageshow", showControls);
show();
