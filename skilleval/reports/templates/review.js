
// The tools of `skilleval review`. This runs after report.js, in the same module.
const RETRY_MILLISECONDS = 2000;
const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];
const subjectOf = (element) => JSON.parse(element.dataset.subject);
const saved = document.getElementById("saved");
const blind = document.getElementById("blind");
const runs = findAll(".run");
const unsaved = new Map();
let current = null;

// One request at a time, so that an older text cannot overwrite a newer one.
async function sendUnsaved() {
  while (unsaved.size) {
    const [key, request] = unsaved.entries().next().value;
    try {
      const reply = await fetch(request.path, { method: "POST", body: request.body, keepalive: true });
      if (!reply.ok) throw new Error(await reply.text());
      if (unsaved.get(key) === request) unsaved.delete(key);
    } catch (error) {
      report("fail", `Not saved: ${error instanceof TypeError ? "skilleval review has stopped" : error.message}`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
  report("pass", "Saved to feedback.json");
}

function report(tone, message) {
  saved.className = tone;
  saved.textContent = message;
}

function save(path, element, values) {
  const isIdle = unsaved.size === 0;
  const wellFormed = (_, value) => value?.toWellFormed?.() ?? value;
  unsaved.set(element.dataset.subject, { path, body: JSON.stringify({ ...subjectOf(element), ...values }, wellFormed) });
  if (!isIdle) return;
  report("", "Saving…");
  sendUnsaved();
}

// Feedback hangs on the output, so it shows on every run that gave the same one.
function twinsOf(element, selector) {
  const { output_hash, assertion } = subjectOf(element);
  const candidates = findAll(`${selector}[data-subject*="${CSS.escape(output_hash)}"]`);
  return candidates.filter((each) => subjectOf(each).assertion === assertion);
}

function label(button) {
  const passed = button.ariaPressed === "true" ? null : button.value === "true";
  for (const twin of twinsOf(button.parentNode, ".label")) {
    for (const each of twin.children) each.ariaPressed = each.value === String(passed);
  }
  save("label", button.parentNode, { passed });
}

function commentIn(box) {
  return { text: box.querySelector("textarea").value, rejected: box.querySelector("input").checked };
}

function comment(box) {
  const { text, rejected } = commentIn(box);
  for (const twin of twinsOf(box, ".comment").filter((each) => each !== box)) {
    twin.querySelector("textarea").value = text;
    twin.querySelector("input").checked = rejected;
  }
  save("comment", box, { text, rejected });
  listMissingAssertions();
}

function listMissingAssertions() {
  const boxes = findAll(".comment[data-flawless=true]:has(:checked)");
  const items = [...new Map(boxes.map((box) => [subjectOf(box).output_hash, box])).values()].map((box) => {
    const item = document.createElement("li");
    const link = { href: `#${box.closest(".run").id}`, textContent: `Case ${subjectOf(box).case}` };
    item.append(Object.assign(document.createElement("a"), link), `: ${commentIn(box).text || "no reason given"}`);
    return item;
  });
  document.querySelector("#missing ul").replaceChildren(...items);
  document.getElementById("missing").hidden = items.length === 0;
}

function choose(verdict) {
  current?.classList.remove("current");
  current = verdict;
  current.classList.add("current");
}

function goTo(verdict) {
  if (!verdict) return;
  const isNewRun = verdict.closest(".run") !== current?.closest(".run");
  choose(verdict);
  showPairing(verdict.closest(".pairing"));
  // From the top of the case, so that the prompt is in sight wherever it fits.
  if (isNewRun) verdict.closest(".case").scrollIntoView();
  verdict.scrollIntoView({ block: "nearest" });
  verdict.focus({ preventScroll: true });
}

function stepVerdict(direction) {
  const verdicts = findAll(".verdicts li");
  goTo(verdicts[current ? verdicts.indexOf(current) + direction : 0]);
}

function stepRun(direction) {
  const graded = findAll(".run:has(.verdicts li)");
  goTo(graded[current ? graded.indexOf(current.closest(".run")) + direction : 0]?.querySelector(".verdicts li"));
}

// A run's id is a hash, so the order of the ids says nothing of the arms.
function applyBlindness() {
  const order = blind.checked ? runs.toSorted((a, b) => a.id.localeCompare(b.id)) : runs;
  for (const run of order) run.parentNode.append(run);
  document.body.dataset.arms = blind.checked ? "hidden" : "shown";
  history.replaceState(null, "", `${location.pathname}${blind.checked ? "?blind" : ""}${location.hash}`);
}

const KEYS = {
  j: () => stepVerdict(1),
  k: () => stepVerdict(-1),
  n: () => stepRun(1),
  p: () => stepRun(-1),
  a: () => current?.querySelector("[data-key=a]")?.click(),
  d: () => current?.querySelector("[data-key=d]")?.click(),
  f: () => current?.closest(".run").querySelector("textarea")?.focus(),
  x: () => current?.closest(".run").querySelector(".comment input")?.click(),
  b: () => blind.click(),
};

addEventListener("keydown", (event) => {
  if (event.target.matches("textarea")) {
    if (event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    // A tab may have taken the current verdict off the screen, and no key may act on what is not seen.
    if (current && !current.checkVisibility()) choose(current.closest(".case").querySelector(".shown .verdicts li") ?? current);
    KEYS[event.key]();
  }
});
addEventListener("focusin", ({ target }) => {
  const run = target.closest(".run");
  const verdict = target.closest(".verdicts li") ?? (run?.contains(current) ? current : run?.querySelector(".verdicts li"));
  if (verdict) choose(verdict);
});
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
for (const verdict of findAll(".verdicts li")) verdict.tabIndex = -1;
for (const button of findAll(".label button")) button.onclick = () => label(button);
for (const box of findAll(".comment")) box.oninput = () => comment(box);
blind.onchange = applyBlindness;
blind.checked = new URLSearchParams(location.search).has("blind");
applyBlindness();
