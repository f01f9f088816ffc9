// The keyboard walks the verdicts, and passes over one that it has met under another model.
const stops = [...Map.groupBy(labelControls, ({ key }) => key).values()].map(([first]) => first.node.closest("li"));
const labelledItems = labelControls.map(({ node }) => node.closest("li"));
let current = null;

function choose(verdict) {
  current?.classList.remove("current");
  current = verdict;
  current.classList.add("current");
}

function step(direction, isWanted = () => true) {
  const place = labelledItems.indexOf(current);
  const ahead = direction > 0 || !current ? labelledItems.slice(place + 1) : labelledItems.slice(0, place).reverse();
  const verdict = ahead.find((each) => stops.includes(each) && isWanted(each));
  if (!verdict) return;
  const isNewRun = verdict.closest(".run") !== current?.closest(".run");
  choose(verdict);
  verdict.closest(".run").dispatchEvent(new Event("showrun", { bubbles: true }));
  // From the top of the case, so that the prompt is in sight wherever it fits.
  if (isNewRun) verdict.closest(".case").scrollIntoView();
  verdict.scrollIntoView({ block: "nearest" });
  verdict.focus({ preventScroll: true });
}

const startsAnotherRun = (verdict) => !verdict.previousElementSibling && verdict.parentNode !== current?.parentNode;
const inRun = (selector) => current && find(selector, current.closest(".run"));
const press = (key) => current && find(`[data-key=${key}]`, current).click();

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  n: () => step(1, startsAnotherRun),
  p: () => step(-1, startsAnotherRun),
  a: () => press("a"),
  d: () => press("d"),
  u: () => press("u"),
  f: () => inRun("textarea")?.focus(),
  x: () => inRun(".comment input")?.click(),
  b: () => find("#other-mode").click(),
};

addEventListener("keydown", (event) => {
  if (event.target.matches("textarea")) {
    if (event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    // A tab may have taken the current verdict off the screen, and no key may act on what is not seen.
    if (current && !current.checkVisibility()) {
      const seen = findAll("li:has(> .label)", current.closest(".case")).find((each) => each.checkVisibility());
      if (seen) choose(seen);
      if (!"jknpb".includes(event.key)) return;
    }
    KEYS[event.key]();
  }
});
addEventListener("focusin", ({ target }) => {
  const run = target.closest(".run");
  const verdict = target.closest("li:has(> .label)") ?? (run && !run.contains(current) && find("li:has(> .label)", run));
  if (verdict) choose(verdict);
});
for (const verdict of labelledItems) verdict.tabIndex = -1;
