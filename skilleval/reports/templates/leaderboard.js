// Every number arrives formatted and placed. This script only filters, orders and fills templates.
const { skills, models, figures, verdicts, flagMeanings } = JSON.parse(document.getElementById("skills").textContent);
const PAGE_SIZE = 25;
const ASCENDING_FIRST = ["rank", "skill", "verdict", "overhead"];

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => document.querySelectorAll(selector);
const state = new URLSearchParams(location.search);
const limits = { ranked: PAGE_SIZE, unranked: PAGE_SIZE };
const alphabet = new Intl.Collator("en", { numeric: true });

function unpacked([score, delta, overhead, plot, texts]) {
  return { score, delta, overhead, plot, shown: Object.fromEntries(figures.map((name, index) => [name, texts[index]])) };
}

for (const skill of skills) {
  skill.overall = unpacked(skill.overall);
  skill.models = skill.models.map((reading) => reading && unpacked(reading));
}

const modelIndex = () => models.indexOf(state.get("model"));
const readingOf = (skill, model = modelIndex()) => (model < 0 ? skill.overall : skill.models[model]);

const FACETS = {
  verdict: (skill) => [skill.rank && readingOf(skill)?.shown.verdict],
  evidence: (skill) => [skill.rank && readingOf(skill)?.shown.evidence],
  category: (skill) => [skill.category],
  flag: (skill) => skill.flags,
  model: (skill) => models.filter((_, index) => skill.models[index]),
};
const FILTERS = ["q", ...Object.keys(FACETS)];
const textOf = (skill) => [skill.slug, skill.name, skill.shown.description, skill.category, ...skill.flags].join(" ").toLowerCase();

function matchingSkills() {
  const words = state.get("q")?.toLowerCase().match(/\S+/g) ?? [];
  const chosen = Object.keys(FACETS).filter((name) => state.get(name));
  return skills.filter(
    (skill) =>
      words.every((word) => textOf(skill).includes(word)) &&
      chosen.every((name) => FACETS[name](skill).includes(state.get(name))),
  );
}

function sorting() {
  const key = state.get("sort") ?? (modelIndex() < 0 ? "rank" : "score");
  const order = state.get("order") ?? (ASCENDING_FIRST.includes(key) ? "ascending" : "descending");
  return { key, order };
}

function sortValue(skill, key, model) {
  if (key.startsWith("model-")) return skill.models[key.slice("model-".length)]?.delta;
  const { score, delta, overhead, shown } = readingOf(skill, model);
  const verdict = verdicts.indexOf(shown.verdict);
  return { rank: skill.rank, skill: skill.slug, trigger: skill.trigger, score, verdict, delta, overhead }[key];
}

// An improved variant and its original stay together, where the first of them belongs.
function ordered(ranked) {
  const { key, order } = sorting();
  const sign = order === "ascending" ? 1 : -1;
  const compare = (a, b) => {
    if (a == null || b == null) return (a == null) - (b == null);
    return sign * (key === "skill" ? alphabet.compare(a, b) : a - b);
  };
  const model = modelIndex();
  const valued = ranked.map((skill) => ({ skill, value: sortValue(skill, key, model) }));
  const families = new Map();
  for (const { skill } of valued.sort((a, b) => compare(a.value, b.value))) {
    families.set(skill.slug, [...(families.get(skill.slug) ?? []), skill]);
  }
  return [...families.values()];
}

function filled(template, skill, reading, model = -1) {
  const node = document.getElementById(template).content.firstElementChild.cloneNode(true);
  const shown = { slug: skill.slug, model: models[model], ...skill.shown, ...reading?.shown };
  for (const slot of node.querySelectorAll("[data-text]")) slot.textContent = shown[slot.dataset.text] ?? "";
  for (const link of node.querySelectorAll("[data-link]")) {
    link.href = skill.report + (link.dataset.link && `#${link.dataset.link}`);
  }
  node.querySelector(".flags")?.append(...skill.flags.filter((flag) => flag !== shown.status).map(flagChip));
  if (shown.variant) node.dataset.variant = shown.variant;
  if (reading) draw(node, reading);
  return node;
}

function flagChip(flag) {
  const properties = { className: "flag", textContent: flag, title: flagMeanings[flag] ?? "" };
  return Object.assign(document.createElement("span"), properties);
}

function draw(node, reading) {
  const [low, point, high] = reading.plot;
  node.dataset.evidence = reading.shown.evidence;
  node.querySelector(".verdict .pill")?.setAttribute("data-verdict", reading.shown.verdict);
  node.querySelector(".interval")?.setAttribute("x1", `${low}%`);
  node.querySelector(".interval")?.setAttribute("x2", `${high}%`);
  node.querySelector(".point")?.setAttribute("cx", `${point}%`);
}

function rankingRows(skill) {
  const row = filled("skill-row", skill, readingOf(skill), modelIndex());
  row.querySelectorAll(".parts .fill").forEach((fill, part) => fill.setAttribute("width", `${skill.parts[part] ?? 0}%`));
  // The three parts and the cap belong to the score over all models.
  for (const pooled of row.querySelectorAll(".parts, .capped")) pooled.hidden = modelIndex() >= 0 && models.length > 1;
  if (skill.trigger == null) row.querySelector(".trigger a").removeAttribute("href");
  return expandable(row, skill);
}

function expandable(row, skill) {
  const button = row.querySelector(".expand button");
  let details = state.getAll("open").includes(skill.report) ? detailRows(skill) : [];
  button.ariaExpanded = details.length > 0;
  row.onclick = ({ target }) => {
    if (target !== button && (target.closest("a[href]") || getSelection().type === "Range")) return;
    for (const old of details) old.remove();
    details = details.length ? [] : detailRows(skill);
    row.after(...details);
    button.ariaExpanded = details.length > 0;
    const others = state.getAll("open").filter((report) => report !== skill.report);
    remember({ open: details.length ? [...others, skill.report] : others });
  };
  return [row, ...details];
}

function detailRows(skill) {
  const about = filled("about-row", skill);
  about.querySelector(".badge").href = skill.badge;
  const byModel = skill.models.map((reading, model) => reading && filled("model-row", skill, reading, model));
  return [...byModel.filter(Boolean), about];
}

function heatRows(skill) {
  const row = filled("heat-row", skill);
  for (const reading of skill.models) {
    const cell = filled(reading ? "heat-cell" : "unmeasured-cell", skill, reading);
    cell.style.setProperty("--strength", Math.abs(reading?.delta ?? 0));
    cell.title = reading ? `${reading.shown.rates}; 95% interval ${reading.shown.interval}` : "";
    row.append(cell);
  }
  return [row];
}

function replaceRows(table, families, rowsOf) {
  const groups = families.map((family) => {
    const group = document.createElement("tbody");
    group.append(...family.flatMap(rowsOf));
    return group;
  });
  for (const old of [...table.tBodies]) old.remove();
  table.append(...groups);
}

// Drawing is what takes time, so a long list comes in parts. A short remainder is not worth a click.
const firstPart = (list, limit) => (list.length <= 2 * limit ? list : list.slice(0, limit));

function showRanked(ranked) {
  const isHeatMap = state.get("view") === "models";
  const families = ordered(ranked);
  const page = firstPart(families, limits.ranked);
  replaceRows(find("#ranking"), isHeatMap ? [] : page, rankingRows);
  replaceRows(find("#heat-map table"), isHeatMap ? page : [], heatRows);
  find("#ranking").hidden = find("#ranking-legend").hidden = isHeatMap;
  find("#heat-map").hidden = find("#heat-legend").hidden = !isHeatMap;
  find("#nothing").hidden = ranked.length > 0;
  find("#more").hidden = page.length === families.length;
  find("#count").textContent = `${page.flat().length.toLocaleString("en")} of ${ranked.length.toLocaleString("en")} shown`;
}

function showUnranked(unranked) {
  const page = firstPart(unranked, limits.unranked);
  replaceRows(find("#unranked table"), [page], (skill) => [filled("unranked-row", skill)]);
  find("#unranked").hidden = unranked.length === 0;
  find("#more-unranked").hidden = page.length === unranked.length;
}

function show({ withUnranked = true } = {}) {
  const { key, order } = sorting();
  const matching = matchingSkills();
  showRanked(matching.filter((skill) => skill.rank));
  if (withUnranked) showUnranked(matching.filter((skill) => !skill.rank));
  for (const field of findAll(".filters [name]")) field.value = state.get(field.name) ?? "";
  for (const button of findAll(".tally button")) button.ariaPressed = button.value === state.get("evidence");
  for (const button of findAll("[data-sort]")) button.parentNode.ariaSort = button.dataset.sort === key ? order : null;
  for (const button of findAll("[data-view]")) button.ariaPressed = button.dataset.view === (state.get("view") ?? "");
  find("#clear").hidden = !FILTERS.some((name) => state.get(name));
}

function remember(values) {
  for (const [name, value] of Object.entries(values)) {
    state.delete(name);
    for (const item of [value].flat().filter(Boolean)) state.append(name, item);
  }
  history.replaceState(null, "", state.size ? `?${state}` : location.pathname);
}

// A new order or filter starts from its first rows again, which keeps it quick however many were showing.
function change(values) {
  remember(values);
  limits.ranked = limits.unranked = PAGE_SIZE;
  show({ withUnranked: FILTERS.some((name) => name in values) });
}

function sortBy(key) {
  const reversed = sorting().order === "ascending" ? "descending" : "ascending";
  change({ sort: key, order: sorting().key === key ? reversed : null });
}

function showMore(list) {
  limits[list] *= 4;
  show();
}

find(".filters").oninput = ({ target }) => change({ [target.name]: target.value });
find("#clear").onclick = () => change(Object.fromEntries(FILTERS.map((name) => [name, null])));
find("#more").onclick = () => showMore("ranked");
find("#more-unranked button").onclick = () => showMore("unranked");
for (const button of findAll(".tally button")) {
  button.onclick = () => change({ evidence: state.get("evidence") === button.value ? null : button.value });
}
for (const button of findAll("[data-sort]")) button.onclick = () => sortBy(button.dataset.sort);
for (const button of findAll("[data-view]")) button.onclick = () => change({ view: button.dataset.view });
show();
