// Buttons and boxes always show what the server has, with this tab's unsaved edits on top.
function controls(selector) {
  return findAll(selector).map((node) => {
    const subject = JSON.parse(node.dataset.subject);
    return { node, subject, key: keyOf(subject) };
  });
}
const labelControls = controls(".label");
const commentControls = controls(".comment");
const revealedKeys = new Set();

function currentFeedback() {
  const labels = new Map(saving.state.labels.map((each) => [keyOf(each.label), { ...each, ...each.label, isSaved: true }]));
  const comments = new Map(saving.state.comments.map((each) => [keyOf(each), each]));
  for (const edit of unsavedEdits()) {
    if (edit.kind !== "label") comments.set(keyOf(edit), { ...comments.get(keyOf(edit)), ...edit });
    else if (edit.passed === null) labels.delete(keyOf(edit));
    else labels.set(keyOf(edit), { ...labels.get(keyOf(edit)), ...edit });
  }
  return { labels, comments };
}

// Writing only what differs keeps a selection, and a link that is being clicked, in place.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

function setItems(list, items) {
  if (list.textContent !== items.map((item) => item.textContent).join("")) list.replaceChildren(...items);
}

function drawLabel({ node, key }, label) {
  for (const button of findAll(".switch button", node)) button.ariaPressed = button.value === String(label?.passed);
  find(".withdraw", node).hidden = !label;
  if (!review.blind || !label?.isSaved) return;
  revealedKeys.add(key);
  const said = label.verdict === null ? "There is no verdict." : `The ${node.matches(".counts") ? "judge" : "check"} said ${label.verdict ? "pass" : "fail"}, and you ${label.verdict === label.passed ? "agree" : "disagree"}.`;
  setText(find(".revealed", node), `${said} ${label.evidence}`);
  find(".revealed", node).classList.toggle("warning", label.verdict === !label.passed);
}

function drawComment(control, { text = "", rejected = false } = {}) {
  if (control.text !== text) find("textarea", control.node).value = control.text = text;
  find("input", control.node).checked = rejected;
}

function drawCount(labels) {
  const judged = new Set(labelControls.filter(({ node }) => node.matches(".counts")).map(({ key }) => key));
  const done = [...judged].filter((key) => labels.has(key)).length;
  setText(find("#label-count"), counted(labels.size, "label") + (judged.size ? `, on ${done} of the judge's ${counted(judged.size, "verdict")}` : ""));
}

function drawUnmatched({ labels, comments }) {
  const reasons = { assertion: "The assertion was reworded or removed.", output: "No run of this case has this output now." };
  const unmatched = [...labels.values(), ...comments.values()].filter((each) => each.unmatched);
  const items = unmatched.map((each) => {
    const said = each.assertion ? `${each.passed ? "pass" : "fail"} for "${each.assertion}"` : `${each.rejected ? "rejected. " : ""}${each.text}`;
    const item = element("li", { className: "typed", textContent: `Case ${each.case}: ${said}` });
    item.append(element("small", { textContent: reasons[each.unmatched] }));
    return item;
  });
  setItems(find("#unmatched ul"), items);
  setText(find("#unmatched summary"), `Feedback on earlier outputs or assertions (${items.length})`);
  setText(find("#unmatched-count"), items.length ? `(${items.length} on earlier results)` : "");
  find("#unmatched").hidden = !items.length;
}

function drawMissingAssertions(comments) {
  const rejected = commentControls.filter(({ node, key }) => node.matches(".flawless") && comments.get(key)?.rejected);
  const distinct = new Map(rejected.map((control) => [control.key, control]));
  const items = [...distinct.values()].map(({ node, subject, text }) => {
    const item = element("li");
    item.append(element("a", { href: `#${node.closest(".run").id}`, textContent: `Case ${subject.case}` }), `: ${text || "no reason given"}`);
    return item;
  });
  setItems(find("#missing ul"), items);
  find("#missing").hidden = !items.length;
}

function draw() {
  const feedback = currentFeedback();
  const [tone, message] = savingStatus();
  for (const control of labelControls) drawLabel(control, feedback.labels.get(control.key));
  for (const control of commentControls) drawComment(control, feedback.comments.get(control.key));
  for (const origin of findAll(".origin")) setText(origin, saving.state.origins[origin.dataset.output]?.[origin.dataset.case] ?? "");
  if (!review.blind) drawMissingAssertions(feedback.comments);
  drawCount(feedback.labels);
  drawUnmatched(feedback);
  setText(find("#saved"), message);
  find("#saved").className = tone;
  find("#rebuilt").hidden = saving.state.results === review.state.results;
}

// A button sets a label and never takes it back, so a second click or key is harmless.
for (const { node, subject, key } of labelControls) {
  for (const button of findAll("button", node)) {
    button.onclick = () => record({ kind: "label", ...subject, passed: JSON.parse(button.value), blind: review.blind && !revealedKeys.has(key) });
  }
}
for (const control of commentControls) {
  const { node, subject } = control;
  find("input", node).onchange = ({ target }) => record({ kind: "rejection", ...subject, rejected: target.checked });
  find("textarea", node).oninput = ({ target }) => {
    const replaces = control.text;
    control.text = target.value.toWellFormed();
    record({ kind: "text", ...subject, text: control.text, replaces });
  };
}
find("#unmatched-count").onclick = () => void (find("#unmatched").open = true);
find("#unmatched").open = review.state.labels.some((label) => label.unmatched === "assertion");
addEventListener("feedback", draw);
draw();
