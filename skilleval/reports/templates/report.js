// Each case shows one run of its arms at a time. A tab or a link into the case chooses which.
function showPairing(pairing) {
  const section = pairing.closest(".case");
  const tabs = section.querySelectorAll(".tabs button");
  section.querySelectorAll(".pairing").forEach((each, index) => {
    each.classList.toggle("shown", each === pairing);
    tabs[index]?.setAttribute("aria-pressed", each === pairing);
  });
}

function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  const pairing = target?.closest(".pairing");
  if (!pairing) return;
  showPairing(pairing);
  target.closest(".run").querySelector(".trace")?.setAttribute("open", "");
  pairing.closest(".case").scrollIntoView();
  target.scrollIntoView({ block: "nearest" });
}

for (const section of document.querySelectorAll(".case")) {
  const pairings = section.querySelectorAll(".pairing");
  section.querySelectorAll(".tabs button").forEach((tab, index) => {
    tab.ariaPressed = index === 0;
    tab.onclick = () => showPairing(pairings[index]);
  });
}
// A second click on the same link changes no hash.
addEventListener("click", ({ target }) => target.closest("a[href^='#run-']") && requestAnimationFrame(revealTarget));
addEventListener("hashchange", revealTarget);
revealTarget();
