// Which skills the address asks for, and in what order. Every number arrives ranked, formatted and placed.
const { fields, listings, models, recommendations, verdicts, flagMeanings, doubtingFlags } = JSON.parse(find("#skills").textContent);
const ASCENDING_FIRST = ["rank", "skill", "verdict", "overhead"];
const alphabet = new Intl.Collator("en", { numeric: true });
let state = new URLSearchParams(location.search);

function named(kind, values) {
  const record = {};
  fields[kind].forEach((name, index) => (record[name] = values[index]));
  return record;
}

function unpackedReading(values) {
  const reading = named("Reading", values);
  reading.shown = named("Figures", reading.shown);
  return reading;
}

const skills = listings.map((values) => {
  const skill = named("Listing", values);
  skill.shown = named("Wording", skill.shown);
  skill.overall = unpackedReading(skill.overall);
  skill.models = skill.models.map((reading) => reading && unpackedReading(reading));
  skill.isRanked = skill.overall.rank !== null;
  return skill;
});

const modelIndex = () => models.indexOf(state.get("model"));
const readingOf = (skill, model = modelIndex()) => (model < 0 ? skill.overall : skill.models[model]);
const isHeatMap = () => state.get("view") === "models";

const FACETS = {
  verdict: (skill, model) => [skill.isRanked && readingOf(skill, model)?.shown.verdict],
  evidence: (skill, model) => [skill.isRanked ? readingOf(skill, model)?.shown.evidence : "unranked"],
  category: (skill) => [skill.category],
  folder: (skill) => [skill.folder],
  flag: (skill) => skill.flags,
  // A skill that was run on no model is listed under each, with its cause.
  model: (skill) => (skill.models.some(Boolean) ? models.filter((_, index) => skill.models[index]) : models),
};
const FILTERS = ["q", ...Object.keys(FACETS)];
const choicesOf = (name) => findAll(name === "evidence" ? ".tally button" : `[name=${name}] option`).map((each) => each.value);
// An old link may name a model or a flag that has since gone.
const isUnknown = (name) => state.get(name) && !choicesOf(name).includes(state.get(name));

const folded = (text) => text.normalize("NFKD").replace(/\p{Nonspacing_Mark}/gu, "").toLowerCase();
const textOf = (skill) => (skill.text ??= folded([skill.slug, skill.name, skill.shown.description, skill.shown.members, skill.category, ...skill.flags].join(" ")));

function matchingSkills(facets = Object.keys(FACETS)) {
  const words = folded(state.get("q") ?? "").match(/\S+/g) ?? [];
  const chosen = facets.filter((name) => state.get(name) && !isUnknown(name)).map((name) => [FACETS[name], state.get(name)]);
  const model = modelIndex();
  return skills.filter(
    (skill) => words.every((word) => textOf(skill).includes(word)) && chosen.every(([facet, value]) => facet(skill, model).includes(value)),
  );
}

// Only a column of the table in view can order it.
function sorting() {
  const columns = findAll(`${isHeatMap() ? "#heat-map" : "#ranking"} [data-sort]`).map((button) => button.dataset.sort);
  const asked = state.get("sort") ?? "rank";
  const key = columns.includes(asked) ? asked : "rank";
  const order = key === asked && state.get("order");
  return { key, order: ["ascending", "descending"].includes(order) ? order : ASCENDING_FIRST.includes(key) ? "ascending" : "descending" };
}

function sortValue(skill, key, model) {
  if (key.startsWith("model-")) return skill.models[key.slice("model-".length)]?.delta;
  const { rank, score, delta, overhead, shown } = readingOf(skill, model);
  const verdict = verdicts.includes(shown.verdict) ? verdicts.indexOf(shown.verdict) : null;
  return { rank, skill: skill.slug, trigger: skill.trigger, score, verdict, delta, overhead }[key];
}

// An improved variant and its original stay together, where the first of them belongs.
function inFamilies(ranked) {
  const { key, order } = sorting();
  const sign = order === "ascending" ? 1 : -1;
  const compare = (a, b) => {
    if (a == null || b == null) return (a == null) - (b == null);
    return sign * (key === "skill" ? alphabet.compare(a, b) : a - b);
  };
  const model = modelIndex();
  const valued = ranked.map((skill) => ({ skill, value: sortValue(skill, key, model), rank: readingOf(skill, model).rank }));
  const inOrder = valued.sort((a, b) => compare(a.value, b.value) || a.rank - b.rank).map(({ skill }) => skill);
  return [...Map.groupBy(inOrder, (skill) => skill.slug).values()];
}
