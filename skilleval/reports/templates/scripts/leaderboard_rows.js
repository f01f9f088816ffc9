// A skill's rows, filled in from the page's templates.
function reportAddress(skill, part, model) {
  const isOneOfSeveral = model >= 0 && models.length > 1;
  // The report's cost charts pool the models, so one model's overhead opens its runs.
  const hash = part === "cost" && isOneOfSeveral ? "outputs" : part;
  return skill.report + (isOneOfSeveral ? `?${new URLSearchParams({ model: models[model] })}` : "") + (hash && `#${hash}`);
}

function filled(template, skill, model = modelIndex()) {
  const node = document.getElementById(template).content.firstElementChild.cloneNode(true);
  const reading = readingOf(skill, model);
  const shown = { slug: skill.slug, model: models[model], rank: reading?.rank, ...skill.shown, ...reading?.shown };
  for (const slot of findAll("[data-text]", node)) slot.textContent = shown[slot.dataset.text] ?? "";
  for (const link of findAll("[data-link]", node)) link.href = reportAddress(skill, link.dataset.link, reading ? model : -1);
  const flags = skill.flags.filter((flag) => flag !== shown.status);
  find(".flags", node)?.append(...flags.map(flagChip));
  find(".flag-meanings", node)?.append(...flags.map(flagMeaning));
  if (shown.variant) node.dataset.variant = shown.variant;
  if (reading) drawReading(node, reading);
  for (const link of findAll(".number:empty", node)) link.remove();
  return node;
}

const flagChip = (flag) => element("span", { className: doubtingFlags.includes(flag) ? "flag warning" : "flag", textContent: flag, title: flagMeanings[flag] });

function flagMeaning(flag) {
  const line = element("small");
  line.append(flagChip(flag), ` ${flagMeanings[flag]}`);
  return line;
}

function drawReading(node, reading) {
  const [low, point, high] = reading.plot;
  node.dataset.evidence = reading.shown.evidence;
  find(".verdict .pill", node)?.setAttribute("data-verdict", reading.shown.verdict);
  find(".interval", node)?.setAttribute("x1", `${low}%`);
  find(".interval", node)?.setAttribute("x2", `${high}%`);
  find(".point", node)?.setAttribute("cx", `${point}%`);
}

function rankingRows(skill) {
  const row = filled("skill-row", skill);
  const isOneOfSeveral = modelIndex() >= 0 && models.length > 1;
  const recommendation = recommendations[skill.recommendation];
  findAll(".parts .fill", row).forEach((fill, part) => fill.setAttribute("width", `${skill.parts[part] ?? 0}%`));
  for (const pooled of findAll(".parts, .capped, .lowest, .harm", row)) pooled.hidden = isOneOfSeveral;
  find(".recommendation", row).textContent = (isOneOfSeveral && recommendation ? "Over all models: " : "") + recommendation;
  row.classList.toggle("mixed", !isOneOfSeveral && skill.shown.harm !== "");
  if (skill.trigger == null) find(".trigger a", row).removeAttribute("href");
  return expandable(row, skill);
}

function expandable(row, skill) {
  const button = find(".expand button", row);
  let details = state.getAll("open").includes(skill.report) ? detailRows(skill) : [];
  button.ariaExpanded = details.length > 0;
  row.onclick = ({ target }) => {
    if (target !== button && (target.closest("a[href]") || getSelection().type === "Range")) return;
    for (const old of details) old.remove();
    details = details.length ? [] : detailRows(skill);
    row.after(...details);
    button.ariaExpanded = details.length > 0;
    const others = state.getAll("open").filter((report) => report !== skill.report);
    remember({ open: details.length ? [...others, skill.report] : others }, { isStep: false });
  };
  return [row, ...details];
}

function detailRows(skill) {
  const about = filled("about-row", skill, -1);
  find(".badge", about).href = skill.badge;
  const byModel = skill.models.map((reading, model) => reading && filled("model-row", skill, model));
  return [...byModel.filter(Boolean), about];
}

function heatRows(skill) {
  const row = filled("heat-row", skill);
  skill.models.forEach((reading, model) => {
    const cell = filled(reading ? "heat-cell" : "unmeasured-cell", skill, model);
    cell.style.setProperty("--strength", Math.abs(reading?.delta ?? 0));
    cell.title = reading ? `${reading.shown.rates}; 95% interval ${reading.shown.interval}` : "";
    row.append(cell);
  });
  return [row];
}
