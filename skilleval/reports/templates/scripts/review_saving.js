// Edits wait here until the server has them, with a copy in the browser's storage in case the tab is closed.
const POLL_MILLISECONDS = 2000;
const review = JSON.parse(find("#review").textContent);
const backupPrefix = `skilleval-review ${review.identity} `;
const ownBackup = backupPrefix + crypto.randomUUID();
const otherTabs = new BroadcastChannel(backupPrefix);
const saving = { state: review.state, sending: [], waiting: [], isBusy: false, isBackedUp: true, problem: "", done: "" };

const keyOf = (subject) => JSON.stringify([subject.output_hash, subject.case, subject.assertion]);
const unsavedEdits = () => [...saving.sending, ...saving.waiting];
const isTooLong = (edit) => edit.text?.length > review.longestComment;

function record(edit) {
  const typing = edit.kind === "text" && saving.waiting.findLast((each) => each.kind === "text" && keyOf(each) === keyOf(edit));
  if (typing) typing.text = edit.text;
  else saving.waiting.push(edit);
  announce();
  synchronise();
}

function announce() {
  try {
    if (unsavedEdits().length) localStorage.setItem(ownBackup, JSON.stringify(unsavedEdits()));
    else localStorage.removeItem(ownBackup);
    saving.isBackedUp = true;
  } catch {
    saving.isBackedUp = false;
  }
  dispatchEvent(new Event("feedback"));
}

// One request at a time, so that edits arrive in order and no reply is older than the one before.
async function synchronise() {
  if (saving.isBusy) return;
  saving.isBusy = true;
  do {
    saving.sending = saving.waiting.filter((edit) => !isTooLong(edit));
    saving.waiting = saving.waiting.filter(isTooLong);
    try {
      await send(saving.sending);
      saving.problem = "";
    } catch (error) {
      saving.waiting.unshift(...saving.sending);
      saving.problem = error.message;
    }
    saving.sending = [];
    announce();
  } while (!saving.problem && !saving.waiting.every(isTooLong));
  saving.isBusy = false;
}

async function send(edits) {
  const restart = `Run "skilleval review ${review.slug} --port ${location.port}"`;
  const request = { method: "POST", body: JSON.stringify({ identity: review.identity, edits }), signal: AbortSignal.timeout(15_000) };
  const reply = await fetch("feedback", request).catch(() => {
    throw new Error(`skilleval review has stopped. ${restart}.`);
  });
  if (!reply.ok) throw new Error(`${await reply.text()}.${reply.status === 409 ? ` Stop it. ${restart}.` : ""}`);
  saving.state = await reply.json();
  if (!edits.length) return;
  const typed = edits.findLast((edit) => edit.kind === "text");
  const stored = typed && saving.state.comments.find((each) => keyOf(each) === keyOf(typed));
  const isMerged = stored?.text.trim() && stored.text !== typed.text;
  saving.done = `Saved to feedback.json${isMerged ? ", after the text that another tab wrote" : ""}`;
  otherTabs.postMessage("saved");
}

// A tab holds the lock named after its backup while it lives, so a free lock marks edits left behind.
function adoptLeftEdits() {
  for (const key of Object.keys(localStorage).filter((each) => each.startsWith(backupPrefix) && each !== ownBackup)) {
    navigator.locks.request(key, { ifAvailable: true }, (lock) => {
      if (!lock) return;
      saving.waiting.unshift(...JSON.parse(localStorage.getItem(key) ?? "[]"));
      announce();
      localStorage.removeItem(key);
      synchronise();
    });
  }
}

function savingStatus() {
  const unsaved = unsavedEdits();
  const overlong = unsaved.find(isTooLong);
  const kept = saving.isBackedUp ? "kept in this browser until then" : "lost if this tab is closed";
  if (saving.problem && unsaved.length) return ["fail", `Not saved: ${saving.problem} ${counted(unsaved.length, "change")} ${kept}.`];
  if (saving.problem) return ["fail", saving.problem];
  if (overlong) return ["fail", `Not saved: the feedback on case ${overlong.case} has ${counted(overlong.text.length, "character")}. Shorten it to ${review.longestComment.toLocaleString("en")}.`];
  return unsaved.length ? ["", "Saving…"] : ["pass", saving.done];
}

function poll() {
  if (!document.hidden || unsavedEdits().length) synchronise();
  adoptLeftEdits();
}

navigator.locks.request(ownBackup, () => new Promise(() => {}));
otherTabs.onmessage = synchronise;
addEventListener("beforeunload", (event) => unsavedEdits().length && event.preventDefault());
addEventListener("visibilitychange", poll);
setInterval(poll, POLL_MILLISECONDS);
setTimeout(adoptLeftEdits);
