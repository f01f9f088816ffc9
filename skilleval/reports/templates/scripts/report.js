// A case shows one model at a time, and each of its arms one output. Tabs and links choose which.
const address = new URLSearchParams(location.search);

function showModel(section, model) {
  for (const pairing of findAll(".pairing", section)) pairing.classList.toggle("shown", pairing.dataset.model === model);
  for (const tab of findAll(".model-tabs button", section)) tab.ariaPressed = tab.value === model;
}

// The other arms follow to the same repeat, unless they are at one of this output's already.
function showRun(run) {
  const pairing = run.closest(".pairing");
  const repeatsOf = (each) => each.dataset.repeats.split(", ");
  showModel(run.closest(".case"), pairing.dataset.model);
  for (const arm of pairing.children) {
    const matching = findAll(".run", arm).filter((each) => repeatsOf(each).some((n) => repeatsOf(run).includes(n)));
    if (!matching.length || matching.includes(find(".run.shown", arm))) continue;
    for (const each of findAll(".run", arm)) each.classList.toggle("shown", each === matching[0]);
    for (const tab of findAll(".run-tabs button", arm)) tab.ariaPressed = tab.value === matching[0].id;
  }
}

function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  const run = target?.closest(".run");
  if (!run) return;
  showRun(run);
  find(".trace", run)?.setAttribute("open", "");
  run.closest(".case").scrollIntoView();
  target.scrollIntoView({ block: "nearest" });
}

function keepToModel(model) {
  const notice = find("#one-model");
  const isKnown = findAll(".pairing").some((pairing) => pairing.dataset.model === model);
  if (!notice || (isKnown && !find(".model-tabs"))) return;
  notice.hidden = false;
  find("span", notice).textContent = isKnown
    ? `These are the runs on ${model}. Patterns and each case's delta are over all models.`
    : `This skill has no runs on ${model}, so those of its other models are shown.`;
  if (!isKnown) return;
  for (const cell of findAll("#grid [data-model]")) cell.hidden = cell.dataset.model !== model;
  for (const heading of findAll(".case-row th")) heading.colSpan = findAll("#grid thead tr:last-child > :not([hidden])").length - 1;
  for (const section of findAll(".case")) showModel(section, model);
}

function linkWithinAddress() {
  find("#leaderboard")?.setAttribute("href", `../index.html${address.get("from") ? `?${address.get("from")}` : ""}`);
  for (const link of findAll("a[data-to-model]")) {
    const changed = new URLSearchParams(address);
    if (link.dataset.toModel) changed.set("model", link.dataset.toModel);
    else changed.delete("model");
    link.href = `${location.pathname}${changed.size ? `?${changed}` : ""}#grid`;
  }
}

for (const tab of findAll(".run-tabs button")) tab.onclick = () => showRun(document.getElementById(tab.value));
for (const tab of findAll(".model-tabs button")) tab.onclick = () => showModel(tab.closest(".case"), tab.value);
addEventListener("showrun", ({ target }) => showRun(target));
// A second click on the same link changes no hash.
addEventListener("click", ({ target }) => target.closest("a[href^='#run-']") && requestAnimationFrame(revealTarget));
addEventListener("hashchange", revealTarget);
if (address.get("model")) keepToModel(address.get("model"));
linkWithinAddress();
revealTarget();
